#pragma once

#include "formats/input/layout.h"

namespace dendro {

// For a table's records: the first row below any titles names the columns.
Status learn_record_header(std::string_view head, Layout& layout);

}  // namespace dendro
