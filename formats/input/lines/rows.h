#pragma once

#include "formats/input/row_labels.h"

namespace dendro {

// Appends the readings in `text`, which is whole points, to `block`, until that or `labels` is full.
void parse_line_rows(const Layout& layout, std::string_view text, RowLabels& labels, ParsedBlock& block);

}  // namespace dendro
