#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/msgpack.h"

namespace dendro {

// Nanoseconds since 1970, UTC; also a length of time.
using Nanos = std::int64_t;

inline constexpr Nanos nanos_per_second = 1'000'000'000;
inline constexpr Nanos nanos_per_hour = 3600 * nanos_per_second;
inline constexpr Nanos nanos_per_day = 24 * nanos_per_hour;

// Rounds toward negative infinity. Requires a positive divisor.
constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// From `from` up to, but not including, `to`.
struct TimeSpan {
  Nanos from = 0;
  Nanos to = 0;
  DENDRO_FIELDS(from, to)
  bool operator==(const TimeSpan&) const = default;
  bool contains(Nanos time) const { return from <= time && time < to; }
  bool covers(TimeSpan inner) const { return from <= inner.from && inner.to <= to; }
  bool overlaps(TimeSpan other) const { return from < other.to && other.from < to; }
};

// The least span that covers both, and the part that they share, which may end before it begins.
constexpr TimeSpan hull(TimeSpan a, TimeSpan b) { return {std::min(a.from, b.from), std::max(a.to, b.to)}; }
constexpr TimeSpan common(TimeSpan a, TimeSpan b) { return {std::max(a.from, b.from), std::min(a.to, b.to)}; }

// The times that can be stored, the years 1680 to 2259: far enough inside int64 for a bucket's edges to fit too.
inline constexpr TimeSpan all_time{-105'920 * nanos_per_day, 105'920 * nanos_per_day};

// UTC days since 1970.
constexpr std::int32_t day_of(Nanos time) { return static_cast<std::int32_t>(floor_div(time, nanos_per_day)); }
constexpr TimeSpan span_of_day(std::int32_t day) { return {day * nanos_per_day, (day + 1) * nanos_per_day}; }

// Whether no time is below the one before it, and whether each is above it.
bool never_decrease(std::span<const Nanos> times);
bool increase(std::span<const Nanos> times);
bool are_finite(std::span<const double> values);

// Readings of one series, as three columns of one length.
struct Readings {
  std::vector<Nanos> times;
  std::vector<double> values;
  std::vector<std::uint32_t> flags;

  std::size_t size() const { return times.size(); }
  bool empty() const { return times.empty(); }
  void push_back(Nanos time, double value, std::uint32_t flag_bits) {
    times.push_back(time);
    values.push_back(value);
    flags.push_back(flag_bits);
  }
  void resize(std::size_t size) {
    times.resize(size);
    values.resize(size);
    flags.resize(size);
  }
  void clear() { resize(0); }
};

}  // namespace dendro
