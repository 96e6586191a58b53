// Readings as the parser of any text format gives them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/limits_input.h"
#include "formats/input/report.h"
#include "storage/sensor/series_key.h"

namespace dendro {

// What the readings of one Delivery have in common. The names are checked.
struct SeriesLabel {
  SeriesName series;
  std::string unit;
  Nanos interval = 0;
  std::string line_name;  // As in a Delivery.
  bool operator==(const SeriesLabel&) const = default;
  // About what its names take in a step of a reader, which keeps several copies and leaves gaps when it frees them.
  std::size_t name_bytes() const {
    return 5 * (series.serial.size() + series.channel.size() + unit.size() + line_name.size());
  }
};

struct ParsedReading {
  Nanos time;    // Within all_time.
  double value;  // Finite.
  std::uint64_t line;
  std::uint32_t flags;
  std::uint32_t label;  // An index into the parser's labels.
};

// The readings of the first rows of a text, in the file's order. Its lines count from zero.
struct ParsedBlock {
  std::vector<ParsedReading> rows;
  IngestReport report;
  std::uint64_t lines = 0;
  std::size_t bytes = 0;          // How much of the text it covers.
  std::size_t heading_bytes = 0;  // If another header follows that: how far it is to its end.
  bool ends_in_repeated_hour = false;
  // Only if a span is replaced: the lines of the rejected rows whose time and series are known, in order, and the
  // readings that those rows fail to give. Of these, only the time and the label count.
  std::vector<std::uint64_t> placed_rejects;
  std::vector<ParsedReading> rejected_readings;

  // A parser stops after the row that makes this true, or that fills its labels.
  bool full() const { return rows.size() >= limits::step_readings; }
};

}  // namespace dendro
