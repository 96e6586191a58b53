// Numbers such as -999, which many loggers write where they have no reading.
#pragma once

#include <unordered_map>

#include "formats/input/read_options.h"
#include "formats/input/rejected_readings.h"
#include "formats/input/slicer.h"

namespace dendro {

// Holds back the well-known markers that lie far from their series' other values. It takes slices in the file's order.
class MarkerScreen {
 public:
  explicit MarkerScreen(const ReadOptions& options) : options_(options) {}

  // Takes out the readings that are in doubt, which may leave none.
  void screen(DaySlice& slice);
  // Only learns the range of a series.
  void learn(const SeriesName& series, double value);
  bool full() const { return doubted_readings_ >= limits::doubted_readings || ranges_.size() >= limits::held_slices; }
  // Judges those in doubt by all that it has seen. Appends the real ones to `slices`, and rejects the others.
  void settle(std::vector<DaySlice>& slices, IngestReport& report, RejectedReadings& rejected);

 private:
  struct Range {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;

    void add(double value) { *this = {std::min(low, value), std::max(high, value)}; }
    bool empty() const { return low > high; }
    bool is_near(double marker) const;
  };

  bool is_marker(double value) const;
  Range& range_of(const SeriesName& series);

  const ReadOptions& options_;
  std::unordered_map<std::uint64_t, Range> ranges_;  // Of the values that are no markers, by a hash of the series.
  std::vector<DaySlice> doubted_;
  std::size_t doubted_readings_ = 0;
};

}  // namespace dendro
