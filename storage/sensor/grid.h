#pragma once

#include <cstdint>
#include <string>

#include "base/msgpack.h"
#include "storage/sensor/readings.h"

namespace dendro {

// Cuts time into buckets, by the clock of a zone: of a fixed width counted from 1970-01-01 (from Monday 1970-01-05 for
// whole weeks), or of whole calendar months counted from January 1970. Exactly one of those two members is positive.
// An hour that the clock repeats has its own buckets if they are an hour or less, and otherwise makes one longer.
struct Grid {
  // The most months, which stand for a single bucket of all time: every other grid has an edge in 1970.
  static constexpr std::int32_t all_months = 12'000;

  Nanos width = 0;
  std::int32_t months = 0;
  std::string zone;  // As cctz names it. Empty for UTC.
  DENDRO_FIELDS(width, months, zone)

  // The first call for a zone reads its rules from the disk.
  bool valid() const;
  // The bucket around `time`, cut to all_time. Requires valid(), and a time within all_time.
  TimeSpan bucket(Nanos time) const;
};

// The finest grid of a round width (1, 2, 5, 10, 15, 30 s and so on) that cuts `span` into at most `points` buckets.
// Requires a span within all_time that is not empty, points >= 1, and a valid zone.
Grid grid_for_points(TimeSpan span, std::uint64_t points, const std::string& zone = {});

}  // namespace dendro
