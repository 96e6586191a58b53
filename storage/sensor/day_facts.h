#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/sensor/former_values.h"
#include "storage/sensor/readings.h"
#include "storage/sensor/writers.h"

namespace dendro {

// Orders writes and erases within a day, without a clock. A write takes the greatest that a quorum has seen, and an
// erase one more. If read and write quorums overlap, an erase is therefore above every reading that was acknowledged
// before it began, and a write that begins after it was acknowledged is not below it. A write that finds its day at a
// later generation when it arrives is made again, so an erase never removes one that it could not have seen.
using Generation = std::uint32_t;

// Removes the readings in its span that have a lower generation.
struct Erase {
  TimeSpan span;
  Generation generation = 0;
  DENDRO_FIELDS(span, generation)
  bool operator==(const Erase&) const = default;
};

// What a reading remembers of the writes that delivered it.
struct Mark {
  Generation generation = 0;
  Generation replaces = 0;  // It removes the other readings at its instant whose generation is below this.
  Writers writers;
  FormerValues former = FormerValues::none;
  bool provisional = false;  // It came from a line that may have been cut short, and gives way to its longer form.
  DENDRO_FIELDS(generation, replaces, since<2>(writers), since<2>(former), since<2>(provisional))
  bool operator==(const Mark&) const = default;
};

// Of a reading that has come twice. A write of a later generation knew the earlier writers, so it decides who they are.
inline Mark joined(const Mark& a, const Mark& b) {
  Mark mark = a.generation > b.generation ? a : b;
  mark.replaces = std::max(a.replaces, b.replaces);
  mark.former = std::max(a.former, b.former);
  if (a.generation == b.generation) {
    mark.writers = a.writers.joined(b.writers);
    mark.provisional = a.provisional && b.provisional;
  }
  return mark;
}

// Takes a writer from the readings in its span that have a lower generation. One that has no other is removed. So,
// unlike an erase, it never touches a write that races with it.
struct Withdrawal {
  WriterTag writer = 0;
  TimeSpan span;
  Generation generation = 0;
  bool with_units = false;  // It does the same to all the day's units and intervals.
  DENDRO_FIELDS(writer, span, generation, with_units)
  bool operator==(const Withdrawal&) const = default;
};

// A unit, and the span from the first to the last reading that was delivered with it.
struct DeclaredUnit {
  Generation generation = 0;
  std::string unit;
  TimeSpan span;
  Writers writers;
  DENDRO_FIELDS(generation, unit, span, since<2>(writers))
  bool operator==(const DeclaredUnit&) const = default;
};

// An interval that an operation has declared.
struct DeclaredInterval {
  Generation generation = 0;
  Nanos interval = 0;
  Writers writers;
  DENDRO_FIELDS(generation, interval, writers)
  bool operator==(const DeclaredInterval&) const = default;
};

// The readings that were in some part of an hour before a correction replaced that span, and left instants of theirs
// empty. If just the same come again, they are the logger's old file. A later erase there ends that.
struct Superseded {
  TimeSpan span;
  std::uint64_t digest = 0;
  Generation generation = 0;
  bool undone = false;  // Of the facts about the same readings, only the latest stays.
  DENDRO_FIELDS(span, digest, generation, undone)
  bool operator==(const Superseded&) const = default;

  bool is_about(const Superseded& other) const { return span == other.span && digest == other.digest; }
};

// All that a series-day knows beside its readings. Equal knowledge has equal members, in whatever order it came.
struct DayFacts {
  Generation generation = 0;                // The greatest seen.
  Nanos interval = 0;                       // The smallest declared for good, or zero.
  std::vector<Erase> erases;                // Disjoint and in order; each instant under its greatest generation.
  std::vector<DeclaredUnit> units;          // Ordered by generation and unit.
  std::vector<Withdrawal> withdrawals;      // In order, without repeats.
  std::vector<Superseded> superseded;       // Likewise.
  std::vector<DeclaredInterval> intervals;  // Ordered by generation and interval.
  DENDRO_FIELDS(generation, interval, erases, units, since<2>(withdrawals), since<2>(superseded), since<2>(intervals))
  bool operator==(const DayFacts&) const = default;

  void merge(const DayFacts& other);
  std::uint64_t digest() const;

  // The generation below which a reading at `time` is erased.
  Generation erased_below(Nanos time) const;
  std::vector<Erase> erases_within(TimeSpan span) const;
  // What the erases and withdrawals leave of a reading's mark. Empty if they remove the reading.
  std::optional<Mark> standing(Nanos time, Mark mark) const;
  // The first instant after `time` at which that may differ.
  Nanos next_removal_edge(Nanos time) const;
  bool removes_any() const { return !erases.empty() || !withdrawals.empty(); }
  bool removes_the_same(const DayFacts& other) const {
    return erases == other.erases && withdrawals == other.withdrawals;
  }

  // Those that are not undone.
  std::vector<Superseded> superseded_within(TimeSpan span) const;
  // The smallest, or zero.
  Nanos declared_interval() const;

  // The latest declaration whose span holds `time`; failing that, the nearest before it, and then the first.
  std::string_view unit_at(Nanos time) const;
  // The first instant after `time` at which unit_at() may differ.
  Nanos next_unit_change(Nanos time) const;
};

}  // namespace dendro
