#pragma once

#include <cstdint>

#include "base/msgpack.h"
#include "storage/sensor/readings.h"

namespace dendro {

// Cuts time into buckets, in UTC: of a fixed width counted from 1970-01-01 (from Monday 1970-01-05 for whole weeks),
// or of whole calendar months counted from January 1970. Exactly one of the two members is positive.
struct Grid {
  // The most months, which stand for a single bucket of all time: every other grid has an edge in 1970.
  static constexpr std::int32_t all_months = 12'000;

  Nanos width = 0;
  std::int32_t months = 0;
  DENDRO_FIELDS(width, months)

  bool valid() const;
  // The bucket around `time`, cut to all_time. Requires valid(), and a time within all_time.
  TimeSpan bucket(Nanos time) const;
};

// The finest grid of a round width (1, 2, 5, 10, 15, 30 s and so on) that cuts `span` into at most `points` buckets.
// Requires a span within all_time that is not empty, and points >= 1.
Grid grid_for_points(TimeSpan span, std::uint64_t points);

}  // namespace dendro
