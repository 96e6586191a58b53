#include "storage/sensor/detail.h"

#include <cmath>
#include <numbers>

namespace dendro {
namespace {

double largest_size(const Summary& summary) {
  return std::max({-summary.min, summary.max, std::numeric_limits<double>::denorm_min()});
}

double square(double value) { return value * value; }
double power_of(double decibels) { return std::exp(decibels * (std::numbers::ln10 / 10)); }

}  // namespace

Detail Detail::of(std::span<const Nanos> times, std::span<const double> values, const Summary& summary,
                  DetailLevel level) {
  const auto time_of = [&](double value) { return times[std::ranges::find(values, value) - values.begin()]; };
  Detail detail{values.front(), values.back(), time_of(summary.min), time_of(summary.max)};
  const double scale = largest_size(summary);
  for (const double value : values) detail.squares += square(value / scale);
  if (level == DetailLevel::with_energy) {
    for (const double value : values) detail.energy += power_of(value - summary.max);
  }
  return detail;
}

void Detail::add(const Summary& mine, const Detail& later, const Summary& theirs) {
  last = later.last;
  if (theirs.min < mine.min) min_time = later.min_time;
  if (theirs.max > mine.max) max_time = later.max_time;
  const double scale = std::max(largest_size(mine), largest_size(theirs));
  squares = squares * square(largest_size(mine) / scale) + later.squares * square(largest_size(theirs) / scale);
  const double max = std::max(mine.max, theirs.max);
  energy = energy * power_of(mine.max - max) + later.energy * power_of(theirs.max - max);
}

double Detail::rms(const Summary& summary) const {
  return largest_size(summary) * std::sqrt(squares / static_cast<double>(summary.count));
}

double Detail::leq(const Summary& summary) const {
  return summary.max + 10 * std::log10(energy / static_cast<double>(summary.count));
}

}  // namespace dendro
