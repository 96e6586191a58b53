// The row loop of delimited text. Blocks are parsed on their own, so any number of threads can share a Layout.
#pragma once

#include <string_view>

#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"

namespace dendro {

// Appends the readings in `text`, which is whole rows, to `block`, until that or `labels` is full. Without `hours`,
// returns false at a local time that occurs twice: parse that text again with them, after all the blocks before it.
bool parse_table_rows(const Layout& layout, std::string_view text, RowLabels& labels, RepeatedHours* hours,
                      ParsedBlock& block);

}  // namespace dendro
