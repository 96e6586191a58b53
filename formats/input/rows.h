// Readings as the parser of any text format gives them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/input/report.h"
#include "storage/sensor/series_key.h"

namespace dendro {

// What the readings of one Delivery have in common. The names are checked.
struct SeriesLabel {
  SeriesName series;
  std::string unit;
  Nanos interval = 0;
  bool operator==(const SeriesLabel&) const = default;
};

struct ParsedReading {
  Nanos time;    // Within all_time.
  double value;  // Finite.
  std::uint64_t line;
  std::uint32_t flags;
  std::uint32_t label;  // An index into the parser's labels.
};

// The readings of a block of text, in the file's order. Its lines count from zero.
struct ParsedBlock {
  std::vector<ParsedReading> rows;
  IngestReport report;
  std::uint64_t lines = 0;
};

}  // namespace dendro
