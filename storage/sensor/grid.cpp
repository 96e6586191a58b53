#include "storage/sensor/grid.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <chrono>

namespace dendro {
namespace {

namespace chrono = std::chrono;

constexpr Nanos nanos_per_minute = 60 * nanos_per_second;
constexpr Nanos nanos_per_week = 7 * nanos_per_day;
constexpr Nanos first_monday = 4 * nanos_per_day;
constexpr TimeSpan all_local{all_time.from - 2 * nanos_per_day, all_time.to + 2 * nanos_per_day};

// Months since January 1970.
std::int64_t month_of(Nanos time) {
  const chrono::year_month_day date{chrono::sys_days{chrono::days{day_of(time)}}};
  return (static_cast<int>(date.year()) - 1970) * std::int64_t{12} + static_cast<unsigned>(date.month()) - 1;
}

Nanos month_start(std::int64_t month) {
  const chrono::sys_days first{(chrono::year{1970} / 1 + chrono::months{month}) / 1};
  return std::clamp<Nanos>(first.time_since_epoch().count(), day_of(all_local.from), day_of(all_local.to)) *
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

// Local times, counted as if they were UTC. An edge that lies far outside all_time is drawn in, but stays outside.
TimeSpan local_bucket(const Grid& grid, Nanos local) {
  if (grid.months > 0) {
    const std::int64_t first = bucket_number(grid, local) * grid.months;
    return {month_start(first), month_start(first + grid.months)};
  }
  Nanos before = (local - (grid.width % nanos_per_week == 0 ? first_monday : 0)) % grid.width;
  if (before < 0) before += grid.width;
  const Nanos after = grid.width - before;
  return {static_cast<std::uint64_t>(before) < distance(all_local.from, local) ? local - before : all_local.from,
          static_cast<std::uint64_t>(after) < distance(local, all_local.to) ? local + after : all_local.to};
}

// Null if the zone is unknown. Lasts until the next call on this thread.
const cctz::time_zone* rules_of(const std::string& name) {
  thread_local std::string last_name;
  thread_local cctz::time_zone rules;
  if (name == last_name) return &rules;
  last_name = cctz::load_time_zone(name, &rules) ? name : "";
  return last_name.empty() ? nullptr : &rules;
}

Nanos offset_at(const cctz::time_zone& rules, Nanos time) {
  const cctz::time_point<cctz::seconds> second{cctz::seconds(floor_div(time, nanos_per_second))};
  return rules.lookup(second).offset * nanos_per_second;
}

// The first instant at which the clock shows `local`, or has jumped over it.
Nanos first_instant(const cctz::time_zone& rules, Nanos local) {
  const std::int64_t seconds = floor_div(local, nanos_per_second);
  const auto found = rules.lookup(cctz::civil_second(1970, 1, 1, 0, 0, 0) + seconds);
  if (found.kind == cctz::time_zone::civil_lookup::SKIPPED)
    return found.trans.time_since_epoch().count() * nanos_per_second;
  return (found.pre.time_since_epoch().count() - seconds) * nanos_per_second + local;
}

// The instant in (before, after] at which the offset changes. Requires that theirs differ.
Nanos change_between(const cctz::time_zone& rules, Nanos before, Nanos after) {
  const Nanos offset = offset_at(rules, before);
  while (after - before > 1) {
    const Nanos middle = before + (after - before) / 2;
    (offset_at(rules, middle) == offset ? before : after) = middle;
  }
  return after;
}

TimeSpan zoned_bucket(const Grid& grid, Nanos time) {
  const cctz::time_zone& rules = *rules_of(grid.zone);
  const Nanos offset = offset_at(rules, time);
  TimeSpan local = local_bucket(grid, time + offset);
  if (grid.months == 0 && grid.width <= nanos_per_hour) {
    const Nanos from = local.from - offset;
    const Nanos to = local.to - offset;
    return {offset_at(rules, from) == offset ? from : change_between(rules, from, time),
            offset_at(rules, to - 1) == offset ? to : change_between(rules, time, to - 1)};
  }
  // The clock may have gone back over an edge, which then lies behind.
  while (local.to < all_local.to && first_instant(rules, local.to) <= time) local = local_bucket(grid, local.to);
  return {first_instant(rules, local.from), first_instant(rules, local.to)};
}

bool cuts_into_at_most(const Grid& grid, TimeSpan span, std::uint64_t points) {
  const std::uint64_t edges = distance(bucket_number(grid, span.from), bucket_number(grid, span.to - 1));
  if (grid.zone.empty()) return edges < points;
  // A zone moves the edges, and each change of its clock may add one. Few enough buckets are simply counted.
  constexpr std::uint64_t counted_max = 4096;
  if (edges > counted_max) return edges < points && edges / 100 + 2 < points - edges;
  std::uint64_t buckets = 0;
  for (Nanos time = span.from; time < span.to && buckets <= points; time = grid.bucket(time).to) ++buckets;
  return buckets <= points;
}

}  // namespace

bool Grid::valid() const {
  return ((width > 0 && months == 0) || (width == 0 && months > 0 && months <= all_months)) &&
         (zone.empty() || rules_of(zone) != nullptr);
}

TimeSpan Grid::bucket(Nanos time) const {
  if (months == all_months) return all_time;
  const TimeSpan span = zone.empty() ? local_bucket(*this, time) : zoned_bucket(*this, time);
  return {std::max(span.from, all_time.from), std::min(span.to, all_time.to)};
}

Grid grid_for_points(TimeSpan span, std::uint64_t points, const std::string& zone) {
  const auto fits = [&](const Grid& grid) { return cuts_into_at_most(grid, span, points); };
  for (Nanos unit = 1; unit < nanos_per_second; unit *= 10) {
    for (const Nanos count : {1, 2, 5}) {
      if (Grid grid{count * unit, 0, zone}; fits(grid)) return grid;
    }
  }
  for (const Nanos unit : {nanos_per_second, nanos_per_minute}) {
    for (const Nanos count : {1, 2, 5, 10, 15, 30}) {
      if (Grid grid{count * unit, 0, zone}; fits(grid)) return grid;
    }
  }
  for (const Nanos hours : {1, 2, 3, 6, 12, 24, 2 * 24, 7 * 24, 14 * 24}) {
    if (Grid grid{hours * nanos_per_hour, 0, zone}; fits(grid)) return grid;
  }
  for (const std::int32_t months : {1, 2, 3, 6, 12, 2 * 12, 5 * 12, 10 * 12, 20 * 12, 50 * 12, 100 * 12, 200 * 12}) {
    if (Grid grid{0, months, zone}; fits(grid)) return grid;
  }
  return {0, Grid::all_months};
}

}  // namespace dendro
