// The row loop of delimited text. Blocks are parsed on their own, so any number of threads can share a Layout.
#pragma once

#include <string_view>

#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"

namespace dendro {

// Appends the readings in `text`, which is whole rows, to `block`, until that or `labels` is full. Without `order`,
// it returns false at a row that needs one: parse that text again with it, after all the blocks before it. It also
// stops before another header.
bool parse_table_rows(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order,
                      ParsedBlock& block);

}  // namespace dendro
