#pragma once

#include <cmath>

#include "formats/output/query_options.h"

namespace dendro {

constexpr bool is_time(Stat stat) { return stat == Stat::min_time || stat == Stat::max_time; }

// Requires a stat that is a time.
inline Nanos time_of(Stat stat, const Detail& detail) {
  return stat == Stat::min_time ? detail.min_time : detail.max_time;
}

// Requires one that is neither a time nor the count, and `detail` if it needs that. Not finite if the sum overflowed.
inline double value_of(Stat stat, const Summary& summary, const Detail* detail) {
  switch (stat) {
    case Stat::min:
      return summary.min;
    case Stat::max:
      return summary.max;
    case Stat::first:
      return detail->first;
    case Stat::last:
      return detail->last;
    case Stat::rms:
      return detail->rms(summary);
    case Stat::leq:
      return detail->leq(summary);
    default:
      if (stat == Stat::sum || !std::isfinite(summary.sum)) return summary.sum;
      // Rounding in the sum must not carry the mean outside the values.
      return std::max(summary.min, std::min(summary.sum / static_cast<double>(summary.count), summary.max));
  }
}

}  // namespace dendro
