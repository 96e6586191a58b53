#include "storage/sensor/grid.h"

#include <algorithm>
#include <chrono>

namespace dendro {
namespace {

namespace chrono = std::chrono;

constexpr Nanos nanos_per_minute = 60 * nanos_per_second;
constexpr Nanos nanos_per_week = 7 * nanos_per_day;
constexpr Nanos first_monday = 4 * nanos_per_day;

// Months since January 1970.
std::int64_t month_of(Nanos time) {
  const chrono::year_month_day date{chrono::sys_days{chrono::days{day_of(time)}}};
  return (static_cast<int>(date.year()) - 1970) * std::int64_t{12} + static_cast<unsigned>(date.month()) - 1;
}

Nanos month_start(std::int64_t month) {
  const chrono::sys_days first{(chrono::year{1970} / 1 + chrono::months{month}) / 1};
  return std::clamp<Nanos>(first.time_since_epoch().count(), day_of(all_time.from), day_of(all_time.to)) *
         nanos_per_day;
}

// Counts from the bucket that begins in January 1970.
std::int64_t bucket_number(const Grid& grid, Nanos time) {
  if (grid.months > 0) return floor_div(month_of(time), grid.months);
  return floor_div(time - (grid.width % nanos_per_week == 0 ? first_monday : 0), grid.width);
}

// Requires a distance of at least zero, from the earlier to the later time. It may not fit in Nanos.
std::uint64_t distance(Nanos from, Nanos to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

}  // namespace

bool Grid::valid() const { return (width > 0 && months == 0) || (width == 0 && months > 0 && months <= all_months); }

TimeSpan Grid::bucket(Nanos time) const {
  if (months == all_months) return all_time;
  if (months > 0) {
    const std::int64_t first = bucket_number(*this, time) * months;
    return {month_start(first), month_start(first + months)};
  }
  Nanos before = (time - (width % nanos_per_week == 0 ? first_monday : 0)) % width;
  if (before < 0) before += width;
  const Nanos after = width - before;
  return {static_cast<std::uint64_t>(before) < distance(all_time.from, time) ? time - before : all_time.from,
          static_cast<std::uint64_t>(after) < distance(time, all_time.to) ? time + after : all_time.to};
}

Grid grid_for_points(TimeSpan span, std::uint64_t points) {
  const auto fits = [&](const Grid& grid) {
    return distance(bucket_number(grid, span.from), bucket_number(grid, span.to - 1)) < points;
  };
  for (Nanos unit = 1; unit < nanos_per_second; unit *= 10) {
    for (const Nanos count : {1, 2, 5}) {
      if (const Grid grid{count * unit, 0}; fits(grid)) return grid;
    }
  }
  for (const Nanos unit : {nanos_per_second, nanos_per_minute}) {
    for (const Nanos count : {1, 2, 5, 10, 15, 30}) {
      if (const Grid grid{count * unit, 0}; fits(grid)) return grid;
    }
  }
  for (const Nanos hours : {1, 2, 3, 6, 12, 24, 2 * 24, 7 * 24, 14 * 24}) {
    if (const Grid grid{hours * nanos_per_hour, 0}; fits(grid)) return grid;
  }
  for (const std::int32_t months : {1, 2, 3, 6, 12, 2 * 12, 5 * 12, 10 * 12, 20 * 12, 50 * 12, 100 * 12, 200 * 12}) {
    if (const Grid grid{0, months}; fits(grid)) return grid;
  }
  return {0, Grid::all_months};
}

}  // namespace dendro
