#pragma once

#include <string_view>

#include "formats/input/layout.h"

namespace dendro {

// Where the text under a table begins, such as an end mark or rows of totals; the size of `rows` if there is none.
// `rows` is the end of the table, in whole lines. A last row that is only damaged is no trailer.
std::size_t find_trailer(const Layout& layout, std::string_view rows);

}  // namespace dendro
