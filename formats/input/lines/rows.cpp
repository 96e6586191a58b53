#include "formats/input/lines/rows.h"

#include "formats/input/lines/scanner.h"

namespace dendro {

void parse_line_rows(const Layout& layout, std::string_view text, RowLabels& labels, ParsedBlock& block) {
  PointScanner scanner(text, layout.options, block.report);
  for (Point point; !block.full() && !labels.full() && scanner.next(point);) {
    if (point.fields.size() + point.bad_channels.size() > limits::columns_max) {
      block.report.reject(
          point.line, [] { return fmt::format("the line has more than the limit of {} fields", limits::columns_max); });
      continue;
    }
    const std::string_view serial = layout.options.serial.empty() ? point.serial : "";
    const std::string_view name = serial == point.name ? "" : point.name;
    if (!point.bad_channels.empty()) block.placed_rejects.push_back(point.line);
    for (const std::string_view channel : point.bad_channels) {
      const RowLabels::Entry& entry = labels.find({serial, channel, {}, {}, {}, name});
      if (!entry.unwanted) block.rejected_readings.push_back({point.time, 0, point.line, 0, entry.first_label});
    }
    for (const auto& [channel, value] : point.fields) {
      const RowLabels::Entry& entry = labels.find({serial, channel, {}, {}, {}, name});
      INVARIANT(entry.problem.empty());
      if (entry.unwanted) {
        ++block.report.skipped;
      } else {
        block.rows.push_back({point.time, value, point.line, point.flags, entry.first_label});
      }
    }
  }
  block.lines = scanner.lines();
  block.bytes = text.size() - scanner.bytes_left();
}

}  // namespace dendro
