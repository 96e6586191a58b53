// JSON Lines. A record with a channel is one reading, and in any other each number is a reading of its key's channel.
#pragma once

#include <string_view>

#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"

namespace dendro {

// As parse_table_rows.
bool parse_json_rows(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order,
                     ParsedBlock& block);

}  // namespace dendro
