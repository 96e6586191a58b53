#include "storage/sensor/day_overlap.h"

#include <algorithm>

#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

void compare(const Run& offered, std::size_t begin, std::size_t end, const Run& stored, Overlap& overlap) {
  std::size_t next = stored.find(offered.time(begin));
  for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i) {
    while (next < stored.size() && stored.time(next) < offered.time(i)) ++next;
    for (; next < stored.size() && stored.time(next) == offered.time(i); ++next) {
      const double value = stored.readings.values[next];
      const std::uint32_t flags = stored.readings.flags[next];
      Mark mark = stored.marks[next];
      if (std::bit_cast<std::uint64_t>(value) != std::bit_cast<std::uint64_t>(offered.readings.values[i]) ||
          flags != offered.readings.flags[i]) {
        overlap.others.push_back({i, value, flags, mark});
        continue;
      }
      mark.former = FormerValues::none;  // It would make a range of each reading.
      if (!overlap.same.empty() && overlap.same.back().end == i && overlap.same.back().mark == mark) {
        ++overlap.same.back().end;
      } else {
        overlap.same.push_back({i, i + 1, mark});
      }
    }
  }
}

Overlap overlap_of_facts(const DayFacts& facts, TimeSpan span) {
  Overlap overlap{facts.generation, facts.erases_within(span)};
  const auto reaches = [span](const auto& each) { return each.span.overlaps(span); };
  std::ranges::copy_if(facts.withdrawals, std::back_inserter(overlap.withdrawals), reaches);
  std::ranges::copy_if(facts.superseded, std::back_inserter(overlap.superseded), reaches);
  return overlap;
}

Result<std::optional<Nanos>> end_of_other_units(const Day& day, const OverlapQuestion& question, Parts& parts) {
  const auto differs = [&](std::string_view unit) { return !unit.empty() && unit != question.unit; };
  std::optional<Nanos> end;
  if (question.unit.empty() || std::ranges::none_of(day.facts.units, differs, &DeclaredUnit::unit)) return end;
  Run stored;
  for (const ChunkEntry& chunk : day.within(question.span)) {
    TRY(chunk.load(parts, stored));
    for (std::size_t i = stored.find(question.span.from); i < stored.size() && stored.time(i) < question.span.to; ++i) {
      if (differs(day.facts.unit_at(stored.time(i)))) end = stored.time(i) + 1;
    }
  }
  return end;
}

}  // namespace

Result<std::string> find_overlap(const Day& day, const OverlapQuestion& question, Parts& parts) {
  const auto chunks = day.within(question.span);
  if (chunks.empty()) return no_overlap(day.facts, question.span);
  Overlap overlap = overlap_of_facts(day.facts, question.span);
  TRY_ASSIGN(overlap.other_unit_until, end_of_other_units(day, question, parts));
  if (chunks.size() == 1 && chunks.front().span == question.span) {  // Most likely the same delivery again.
    TRY_ASSIGN(const Row part, parts.get(chunks.front().id()));
    TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(*part, "part of a sensor day"));
    if (packed.chunk == question.chunk && packed.marks.size() == 1) {
      overlap.same.push_back({0, packed.marks.front().first, packed.marks.front().second});
      return encode(overlap);
    }
  }
  thread_local Run offered;
  thread_local Run stored;
  TRY(unpack_chunk(question.chunk, offered.readings));
  for (const ChunkEntry& chunk : chunks) {
    const std::size_t begin = offered.find(chunk.span.from);
    const std::size_t end = offered.find(chunk.span.to);
    if (begin == end) continue;
    TRY(chunk.load(parts, stored));
    compare(offered, begin, end, stored, overlap);
  }
  return encode(overlap);
}

std::string no_overlap(const DayFacts& facts, TimeSpan span) {
  return facts.generation == 0 && facts.superseded.empty() ? std::string() : encode(overlap_of_facts(facts, span));
}

}  // namespace dendro
