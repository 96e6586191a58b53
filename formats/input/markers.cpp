#include "formats/input/markers.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "base/text.h"

namespace dendro {
namespace {

bool is_well_known_marker(double value) {
  static constexpr std::array with_either_sign{
      999.0,    999.9,    999.99,    999.999,   8888.0,      9999.0,   9999.9,   9999.99,         9999.999,
      99'999.0, 99'999.9, 99'999.99, 999'999.0, 9'999'999.0, 32'767.0, 32'768.0, 2'147'483'647.0, 2'147'483'648.0};
  static constexpr std::array others{-99.0,   -99.9,   -99.99,  -127.0,   -888.0,         -888.88,
                                     -999.25, -6999.0, -7999.0, 65'535.0, 4'294'967'295.0};
  // Those of SCPI instruments and of NetCDF, and the largest float, each with any number of digits.
  static constexpr std::array<std::pair<double, double>, 3> overflows{
      {{9.9e37, 9.91e37}, {9.969e36, 9.97e36}, {3.4e38, 3.403e38}}};
  const double size = std::fabs(value);
  const auto holds_it = [size](const auto& range) { return size >= range.first && size <= range.second; };
  return size >= 99 && (std::ranges::count(with_either_sign, size) > 0 || std::ranges::count(others, value) > 0 ||
                        std::ranges::any_of(overflows, holds_it));
}

// With no other value to go by, a few of 999 may be a pressure or a count, and -99 a signal's strength.
bool is_marker_alone(double value, std::size_t readings) {
  constexpr std::size_t too_many_alike = 10;
  return value < -500 || value > 1e30 || readings >= too_many_alike;
}

}  // namespace

// It takes a wider gap to hold back a small marker, which real values come to more often.
bool MarkerScreen::Range::is_near(double marker) const {
  const double gap = std::max({low - marker, marker - high, 0.0});
  return gap <= std::fabs(marker) * (std::fabs(marker) < 500 ? 0.7 : 0.5);
}

bool MarkerScreen::is_marker(double value) const {
  return is_well_known_marker(value) && std::ranges::count(options_.real_numbers, value) == 0;
}

MarkerScreen::Range& MarkerScreen::range_of(const SeriesName& series) {
  return ranges_[hash64(series.channel, hash64(series.serial))];
}

void MarkerScreen::learn(const SeriesName& series, double value) {
  if (!is_marker(value)) range_of(series).add(value);
}

// A marker that is far from the other values is the least of them or the greatest.
void MarkerScreen::screen(DaySlice& slice) {
  if (options_.all_are_real) return;
  Range& range = range_of(slice.label->series);
  if (!is_marker(slice.low) && !is_marker(slice.high)) {
    range.add(slice.low);
    range.add(slice.high);
    return;
  }
  for (const ParsedReading& row : slice.rows) {
    if (!is_marker(row.value)) range.add(row.value);
  }
  DaySlice doubted{.label = slice.label, .provisional = slice.provisional};
  std::erase_if(slice.rows, [&](const ParsedReading& row) {
    const bool is_doubted = is_marker(row.value) && (range.empty() || !range.is_near(row.value));
    if (is_doubted) doubted.rows.push_back(row);
    return is_doubted;
  });
  doubted_readings_ += doubted.rows.size();
  if (!doubted.rows.empty()) doubted_.push_back(std::move(doubted));
}

void MarkerScreen::settle(std::vector<DaySlice>& slices, IngestReport& report, RejectedReadings& rejected) {
  std::unordered_map<const Range*, std::size_t> counts;
  for (const DaySlice& slice : doubted_) counts[&range_of(slice.label->series)] += slice.rows.size();
  for (DaySlice& slice : doubted_) {
    const SeriesName& series = slice.label->series;
    const Range& range = range_of(series);
    std::erase_if(slice.rows, [&](const ParsedReading& row) {
      if (range.empty() ? !is_marker_alone(row.value, counts[&range]) : range.is_near(row.value)) return false;
      const auto explain = [&] {
        const std::string others =
            range.empty() ? "" : fmt::format(", far from its other values, {} to {}", range.low, range.high);
        return fmt::format("{} in {} is held back as a usual marker for no reading{}: give it with {} or with {}",
                           row.value, in_quotes(series.channel), others, options_.spelt("missing"),
                           options_.spelt("real"));
      };
      report.reject(row.line, explain, std::bit_cast<std::uint64_t>(row.value));
      if (options_.replaces_span()) rejected.insert(series, row.time);
      return true;
    });
    if (!slice.rows.empty()) slices.push_back(std::move(slice));
  }
  doubted_.clear();
  doubted_readings_ = 0;
  if (ranges_.size() >= limits::held_slices) ranges_.clear();
}

}  // namespace dendro
