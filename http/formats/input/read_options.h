#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "http/formats/parameters.h"
#include "http/formats/text/time_text.h"
#include "http/formats/text/zone.h"

namespace dendro {

// What the user tells a reader. Whatever is empty, zero or unknown is left to the file.
struct ReadOptions {
  Spelling spelling = Spelling::flag;
  std::string serial;
  std::string channel;
  std::string unit;
  Nanos interval = 0;
  std::optional<Zone> zone;
  DateOrder date_order = DateOrder::unknown;
  Nanos epoch_unit = 0;
  char decimal_mark = 0;
  std::string encoding;
  std::vector<std::string> missing_texts;
  std::vector<double> missing_numbers;
  Nanos now = 0;
  Nanos time_limit = all_time.to;  // Times from here on are rejected.

  std::string spelt(std::string_view name) const { return spell(spelling, name); }
  // Whether a cell that is no number says that there is no reading.
  bool marks_missing(std::string_view cell) const;
};

std::span<const Parameter> read_parameters();
// Passes over quorums.
Result<ReadOptions> parse_read_options(const Query& query, Spelling spelling, Nanos now);

}  // namespace dendro
