#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/sensor/readings.h"

namespace dendro {

// Orders writes and erases within a day, without a clock. A write takes the greatest that a quorum has seen, and an
// erase one more. If read and write quorums overlap, an erase is therefore above every reading that was acknowledged
// before it began, and a write that begins after it was acknowledged is not below it. Where the two race, either may
// win, but the same one does on every replica, as only their generations decide.
using Generation = std::uint32_t;

// Removes the readings in its span that have a lower generation.
struct Erase {
  TimeSpan span;
  Generation generation = 0;
  DENDRO_FIELDS(span, generation)
  bool operator==(const Erase&) const = default;
};

// A unit, and the span from the first to the last reading that was delivered with it.
struct DeclaredUnit {
  Generation generation = 0;
  std::string unit;
  TimeSpan span;
  DENDRO_FIELDS(generation, unit, span)
  bool operator==(const DeclaredUnit&) const = default;
};

// All that a series-day knows beside its readings. Equal knowledge has equal members, in whatever order it came.
struct DayFacts {
  Generation generation = 0;        // The greatest seen.
  Nanos interval = 0;               // The smallest declared, or zero.
  std::vector<Erase> erases;        // Disjoint and in order; each instant under its greatest generation.
  std::vector<DeclaredUnit> units;  // Ordered by generation and unit.
  DENDRO_FIELDS(generation, interval, erases, units)
  bool operator==(const DayFacts&) const = default;

  void merge(const DayFacts& other);
  std::uint64_t digest() const;

  // The generation below which a reading at `time` is erased.
  Generation erased_below(Nanos time) const;
  std::vector<Erase> erases_within(TimeSpan span) const;

  // The latest declaration whose span holds `time`; failing that, the nearest before it, and then the first.
  std::string_view unit_at(Nanos time) const;
  // The first instant after `time` at which unit_at() may differ.
  Nanos next_unit_change(Nanos time) const;
};

}  // namespace dendro
