// Readings with their marks: the form in which a day's set of readings is merged, stored and sent.
#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/hash.h"
#include "storage/sensor/day_facts.h"
#include "storage/sensor/mark_column.h"
#include "storage/sensor/readings.h"

namespace dendro {

inline constexpr std::uint64_t flags_digest_factor = 0x165667b19e3779f9U;

// What a mark adds to the digest of each reading that has it.
inline std::uint64_t mark_digest(Generation generation, Generation replaces = 0, std::uint64_t of_the_rest = 0) {
  return (std::uint64_t{generation} << 32U) * flags_digest_factor + replaces + 1 + of_the_rest;
}

inline std::uint64_t reading_digest(Nanos time, double value, std::uint32_t flags, std::uint64_t of_mark) {
  return mix64(static_cast<std::uint64_t>(time) * 0x9e3779b97f4a7c15U +
               std::rotl(std::bit_cast<std::uint64_t>(value), 32) * 0xc2b2ae3d27d4eb4fU + flags * flags_digest_factor +
               of_mark);
}

// Ordered by time, then by the value's bits, then by flags, without repeats.
struct Run {
  Readings readings;
  MarkColumn marks;

  std::size_t size() const { return readings.size(); }
  bool empty() const { return readings.empty(); }
  Nanos time(std::size_t index) const { return readings.times[index]; }
  // The index of the first reading at or after `instant`.
  std::size_t find(Nanos instant) const;
  // From the first reading to just after the last. Requires some.
  TimeSpan span() const { return {readings.times.front(), readings.times.back() + 1}; }
  // What tells a reading from all others, and orders them.
  auto identity(std::size_t index) const {
    return std::tuple{time(index), std::bit_cast<std::uint64_t>(readings.values[index]), readings.flags[index]};
  }
  void push_back(const Run& other, std::size_t index) { push_back(other, index, other.marks[index]); }
  void push_back(const Run& other, std::size_t index, const Mark& mark) {
    readings.push_back(other.time(index), other.readings.values[index], other.readings.flags[index]);
    marks.append(mark);
  }
  void append(const Run& other, std::size_t begin, std::size_t end);
  // Adds other[begin, end) to the set. A reading in both has its marks joined. False if nothing changed.
  bool unite(const Run& other, std::size_t begin, std::size_t end);
  // True if it has the same readings as `other`, and uniting the two would give its own marks.
  bool supersedes(const Run& other) const;
  // Carries out the erases and withdrawals. False if nothing changed.
  bool drop_erased(const DayFacts& facts);
  // The sum of a hash of each reading in [begin, end), so it does not depend on how they are cut into chunks.
  std::uint64_t digest(std::size_t begin, std::size_t end) const;
};

// A part of a day: a chunk, and the marks of its readings.
struct PackedRun {
  // How many readings in a row have each, but for their former values. Those are a varint for each reading, or none.
  std::vector<std::pair<std::uint32_t, Mark>> marks;
  std::string_view chunk;
  std::string formers;
  DENDRO_FIELDS(marks, chunk, since<2>(formers))

  static PackedRun of(std::string_view chunk, const MarkColumn& marks, std::size_t begin, std::size_t end);
};

std::string pack_run(const Run& run, std::size_t begin, std::size_t end);
// The whole run, in parts of about limits::chunk_readings. The readings of one instant stay together.
std::vector<std::string> pack_parts(const Run& run);
// Where the part that begins at `begin` ends, which is at `end` at the latest.
std::size_t end_of_part(const Run& run, std::size_t begin, std::size_t end);
// Requires parts in order of time.
Result<Run> unpack_parts(std::span<const std::string> parts);
// Replaces the contents of `out`. A part of more than `count_max` readings is refused before it is unpacked.
Status unpack_run(std::string_view part, Run& out, std::size_t count_max);

}  // namespace dendro
