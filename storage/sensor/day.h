// One series on one UTC day: a set of readings, held as chunks that do not overlap in time.
#pragma once

#include <span>
#include <vector>

#include "base/flat.h"
#include "storage/sensor/day_facts.h"
#include "storage/sensor/run.h"
#include "storage/sensor/summary.h"
#include "storage/value.h"

namespace dendro {

inline constexpr std::size_t hours_per_day = 24;

// What one chunk holds of one hour. A chunk whose readings are too sparse to be worth that has one for all of them.
struct HourEntry {
  static constexpr std::uint32_t whole_chunk = hours_per_day;

  std::uint32_t hour = 0;
  std::uint32_t count = 0;
  double min = 0;
  double max = 0;
  double sum = 0;
  std::uint64_t digest = 0;

  Summary summary() const { return {count, min, max, sum}; }
};

struct ChunkEntry {
  TimeSpan span;           // From its first reading to just after its last.
  std::uint64_t hash = 0;  // Of the part's bytes.
  Flat<HourEntry> hours;
  DENDRO_FIELDS(span, hash, hours)
  bool fresh = false;  // Made since the head was loaded.

  // Flipping the sign bit makes the parts sort by time.
  PartId id() const { return {static_cast<std::uint64_t>(span.from) ^ std::uint64_t{1} << 63U, hash}; }
  std::size_t count() const;
  // The part of `span` that lies in that hour.
  TimeSpan span_of(const HourEntry& entry) const;
  Status load(Parts& parts, Run& out) const;
  Status load_unmarked(Parts& parts, Readings& out) const;
};

// A day as it travels: its facts and any of its parts, each an encoded PackedRun.
struct DayCopy {
  DayFacts facts;
  std::vector<std::string_view> parts;
  DENDRO_FIELDS(facts, parts)
};

// The head of a series-day.
struct Day {
  DayFacts facts;
  std::vector<ChunkEntry> chunks;  // In order of time.
  DENDRO_FIELDS(facts, chunks)

  std::uint64_t readings_digest() const;
  // The chunks that overlap `span`.
  std::span<const ChunkEntry> within(TimeSpan span) const;
  Status merge(const DayCopy& copy, Parts& parts);
  // Joins fresh chunks with small neighbours. A reading is repacked only a few times, however it arrives.
  Status compact(Parts& parts);
};

inline Extent extent_of_readings(std::size_t count) {
  return {.part_bytes = count * limits::reading_usage_bytes, .readings = count};
}

// An entry for each hour of run[begin, end), which lies within a day.
Flat<HourEntry> hours_of(const Run& run, std::size_t begin, std::size_t end);

// Never zero, which is the digest of a day that does not exist.
inline std::uint64_t day_digest(std::uint64_t facts_digest, std::uint64_t readings_digest) {
  return (facts_digest + readings_digest) | 1U;
}

}  // namespace dendro
