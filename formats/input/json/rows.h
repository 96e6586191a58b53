// JSON Lines. A record with a channel is one reading, and in any other each number is a reading of its key's channel.
#pragma once

#include <string>
#include <string_view>

#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"

namespace dendro {

// What the records at the beginning of a file hold.
struct JsonSample {
  std::string times;  // One to a line.
  std::string time_key;
  std::size_t records = 0;
  bool has_serial = false;
};
JsonSample sample_json(std::string_view head, const ReadOptions& options);

// As parse_table_rows.
bool parse_json_rows(const Layout& layout, std::string_view text, RowLabels& labels, RepeatedHours* hours,
                     ParsedBlock& block);

}  // namespace dendro
