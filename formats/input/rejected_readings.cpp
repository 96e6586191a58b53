#include "formats/input/rejected_readings.h"

#include <algorithm>

namespace dendro {

void RejectedReadings::add(const ParsedBlock& block, std::span<const SeriesLabel> labels, std::uint64_t first_line) {
  for (const ParsedReading& reading : block.rejected_readings) insert(labels[reading.label].series, reading.time);
  if (!doubt_.empty() || block.report.rejected == block.placed_rejects.size()) return;
  const auto is_placed = [&](const Problem& problem) {
    return std::ranges::binary_search(block.placed_rejects, problem.line);
  };
  const auto first = std::ranges::find_if_not(block.report.problems, is_placed);
  if (first != block.report.problems.end()) add_unplaced(first_line + first->line);
  if (doubt_.empty()) doubt_ = "the time or the series of a rejected row is not known";
}

void RejectedReadings::add_unplaced(std::uint64_t line) {
  if (doubt_.empty()) doubt_ = fmt::format("line {} is rejected, and its time or its series is not known", line);
}

void RejectedReadings::add_file(std::string_view file, const RejectedReadings& other) {
  if (doubt_.empty() && !other.doubt_.empty()) doubt_ = fmt::format("in {}, {}", file, other.doubt_);
  for (const auto& [series, times] : other.instants_) {
    for (const Nanos time : times) insert(series, time);
  }
}

void RejectedReadings::insert(const SeriesName& series, Nanos time) {
  if (!doubt_.empty()) return;
  if (count_ == limits::spared_readings) {
    doubt_ = fmt::format("more than {} readings are rejected", limits::spared_readings);
  } else if (instants_[series].insert(time).second) {
    ++count_;
  }
}

}  // namespace dendro
