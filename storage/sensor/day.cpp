#include "storage/sensor/day.h"

#include <algorithm>

#include "base/limits.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

// Below this, a chunk's overhead shows in the bytes per reading.
constexpr std::size_t small_chunk_readings = 2048;

// Below this, an hour's entry would take more than twice the space of its readings.
constexpr std::size_t sparse_hour_readings = 16;

using Chunks = std::vector<ChunkEntry>;

HourEntry entry_of(std::uint32_t hour, const Run& run, std::size_t begin, std::size_t end) {
  const auto [count, min, max, sum] = summarise({run.readings.values.data() + begin, end - begin});
  return {hour, static_cast<std::uint32_t>(count), min, max, sum, run.digest(begin, end)};
}

bool is_sparse(const Run& run, std::size_t begin, std::size_t end) {
  if (end - begin >= sparse_hour_readings * hours_per_day) return false;
  std::size_t hours = 0;
  for (Nanos next_hour = all_time.from; const Nanos time : std::span(run.readings.times).subspan(begin, end - begin)) {
    if (time < next_hour) continue;
    next_hour = (floor_div(time, nanos_per_hour) + 1) * nanos_per_hour;
    ++hours;
  }
  return end - begin < sparse_hour_readings * hours;
}

// Adds `part`, which holds run[begin, end), and returns its entry.
ChunkEntry add_chunk(const Run& run, std::size_t begin, std::size_t end, std::string part, Parts& parts) {
  ChunkEntry entry{{run.time(begin), run.time(end - 1) + 1}, hash64(part), {}, true};
  if (is_sparse(run, begin, end)) {
    entry.hours = {entry_of(HourEntry::whole_chunk, run, begin, end)};
  } else {
    entry.hours = hours_of(run, begin, end);
  }
  parts.add(entry.id(), std::move(part));
  return entry;
}

// Packs run[begin, end) onto `out` as full chunks and a remainder. The readings of one instant stay together.
void pack_onto(Chunks& out, const Run& run, std::size_t begin, std::size_t end, Parts& parts) {
  while (begin < end) {
    const std::size_t stop = end_of_part(run, begin, end);
    out.push_back(add_chunk(run, begin, stop, pack_run(run, begin, stop), parts));
    begin = stop;
  }
}

void replace(Chunks& chunks, std::size_t begin, std::size_t end, Chunks with) {
  const auto place = chunks.erase(chunks.begin() + static_cast<std::ptrdiff_t>(begin),
                                  chunks.begin() + static_cast<std::ptrdiff_t>(end));
  chunks.insert(place, std::make_move_iterator(with.begin()), std::make_move_iterator(with.end()));
}

// Adds to `kept` what the facts leave of the chunk. Its marks alone often show that this is all of it, or nothing.
Status keep_standing(const DayFacts& facts, ChunkEntry chunk, Parts& parts, Chunks& kept) {
  TRY_ASSIGN(const Row part, parts.get(chunk.id()));
  TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(*part, "part of a sensor day"));
  const auto is_gone = [&](const auto& marked) { return !facts.standing(chunk.span.from, marked.second); };
  if (facts.next_removal_edge(chunk.span.from) >= chunk.span.to && std::ranges::all_of(packed.marks, is_gone))
    return ok;
  Run run;
  TRY(unpack_run(*part, run, limits::slice_readings));
  if (run.drop_erased(facts)) {
    pack_onto(kept, run, 0, run.size(), parts);
  } else {
    kept.push_back(std::move(chunk));
  }
  return ok;
}

// Removes the readings that `day.facts` erases or withdraws and `before` did not.
Status apply_erases(Day& day, const DayFacts& before, Parts& parts) {
  Chunks kept;
  for (ChunkEntry& chunk : day.chunks) {
    const auto reaches = [&](const Withdrawal& each) {
      return each.span.overlaps(chunk.span) && std::ranges::count(before.withdrawals, each) == 0;
    };
    if (day.facts.erases_within(chunk.span) != before.erases_within(chunk.span) ||
        std::ranges::any_of(day.facts.withdrawals, reaches)) {
      TRY(keep_standing(day.facts, std::move(chunk), parts, kept));
    } else {
      kept.push_back(std::move(chunk));
    }
  }
  day.chunks = std::move(kept);
  return ok;
}

// A file that is read again brings the same readings under other marks, and they need not be packed anew.
Result<bool> takes_the_place_of(const Run& incoming, std::span<const ChunkEntry> overlapped, Parts& parts) {
  if (overlapped.empty()) return true;
  if (overlapped.size() > 1 || overlapped.front().span != incoming.span()) return false;
  thread_local Run stored;
  TRY(overlapped.front().load(parts, stored));
  return incoming.supersedes(stored);
}

Status add_part(Day& day, std::string_view part, Parts& parts) {
  if (!day.chunks.empty()) {
    const std::uint64_t hash = hash64(part);
    if (std::ranges::find(day.chunks, hash, &ChunkEntry::hash) != day.chunks.end()) return ok;
  }
  thread_local Run incoming;  // Kept, as a fresh one costs more in page faults than unpacking does.
  TRY(unpack_run(part, incoming, limits::slice_readings));
  const bool trimmed = incoming.drop_erased(day.facts);
  if (incoming.empty()) return ok;
  if (!day.chunks.empty() && day_of(day.chunks.front().span.from) != day_of(incoming.time(0))) {
    return error(Errc::invalid, "a chunk belongs to another day than its key");
  }

  const auto overlapped = day.within(incoming.span());
  const auto first = static_cast<std::size_t>(overlapped.data() - day.chunks.data());
  Chunks merged;
  TRY_ASSIGN(const bool stands_alone, takes_the_place_of(incoming, overlapped, parts));
  if (stands_alone && !trimmed) {
    merged.push_back(add_chunk(incoming, 0, incoming.size(), std::string(part), parts));
  } else {
    // Each stored chunk takes the readings inside its own span, so only one is in memory at a time.
    std::size_t next = 0;
    Run stored;
    for (const ChunkEntry& chunk : overlapped) {
      const std::size_t inside = incoming.find(chunk.span.from);
      pack_onto(merged, incoming, next, inside, parts);
      next = incoming.find(chunk.span.to);
      if (inside < next) TRY(chunk.load(parts, stored));
      if (stored.unite(incoming, inside, next)) {
        pack_onto(merged, stored, 0, stored.size(), parts);
      } else {
        merged.push_back(chunk);
      }
    }
    pack_onto(merged, incoming, next, incoming.size(), parts);
  }
  replace(day.chunks, first, first + overlapped.size(), std::move(merged));
  return ok;
}

}  // namespace

Flat<HourEntry> hours_of(const Run& run, std::size_t begin, std::size_t end) {
  Flat<HourEntry> hours;
  hours.reserve(std::min(end - begin, hours_per_day));
  const Nanos midnight = span_of_day(day_of(run.time(begin))).from;
  while (begin < end) {
    const Nanos hour = (run.time(begin) - midnight) / nanos_per_hour;
    const std::size_t stop = std::min(end, run.find(midnight + (hour + 1) * nanos_per_hour));
    hours.push_back(entry_of(static_cast<std::uint32_t>(hour), run, begin, stop));
    begin = stop;
  }
  return hours;
}

std::size_t ChunkEntry::count() const {
  std::size_t count = 0;
  for (const HourEntry& entry : hours) count += entry.count;
  return count;
}

TimeSpan ChunkEntry::span_of(const HourEntry& entry) const {
  if (entry.hour == HourEntry::whole_chunk) return span;
  const Nanos start = span_of_day(day_of(span.from)).from + entry.hour * nanos_per_hour;
  return {std::max(start, span.from), std::min(start + nanos_per_hour, span.to)};
}

Status ChunkEntry::load(Parts& parts, Run& out) const {
  TRY_ASSIGN(const Row part, parts.get(id()));
  return unpack_run(*part, out, limits::slice_readings);
}

Status ChunkEntry::load_unmarked(Parts& parts, Readings& out) const {
  TRY_ASSIGN(const Row part, parts.get(id()));
  TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(*part, "part of a sensor day"));
  return unpack_chunk(packed.chunk, out, limits::slice_readings);
}

std::uint64_t Day::readings_digest() const {
  std::uint64_t sum = 0;
  for (const ChunkEntry& chunk : chunks) {
    for (const HourEntry& entry : chunk.hours) sum += entry.digest;
  }
  return sum;
}

std::span<const ChunkEntry> Day::within(TimeSpan span) const {
  const auto begin = std::ranges::upper_bound(chunks, span.from, {}, [](const ChunkEntry& c) { return c.span.to; });
  const auto end =
      std::partition_point(begin, chunks.end(), [&](const ChunkEntry& c) { return c.span.from < span.to; });
  return {chunks.data() + (begin - chunks.begin()), static_cast<std::size_t>(end - begin)};
}

Status Day::merge(const DayCopy& copy, Parts& parts) {
  const DayFacts before = facts;
  facts.merge(copy.facts);
  if (!facts.removes_the_same(before)) TRY(apply_erases(*this, before, parts));
  for (const std::string_view part : copy.parts) TRY(add_part(*this, part, parts));
  return ok;
}

Status Day::compact(Parts& parts) {
  for (std::size_t begin = 0; begin < chunks.size(); ++begin) {
    if (!chunks[begin].fresh) continue;
    std::size_t end = begin + 1;
    std::size_t total = chunks[begin].count();
    const auto takes = [&](const ChunkEntry& neighbour) {
      const std::size_t count = neighbour.count();
      const bool worthwhile = total < limits::chunk_readings && count < limits::chunk_readings &&
                              count <= std::max(2 * total, small_chunk_readings);
      total += worthwhile ? count : 0;
      return worthwhile;
    };
    for (bool grown = true; grown;) {
      const bool left = begin > 0 && takes(chunks[begin - 1]);
      const bool right = end < chunks.size() && takes(chunks[end]);
      begin -= left ? 1 : 0;
      end += right ? 1 : 0;
      grown = left || right;
    }
    if (end - begin == 1) continue;

    Run joined;
    Run piece;
    for (std::size_t i = begin; i < end; ++i) {
      TRY(chunks[i].load(parts, piece));
      joined.append(piece, 0, piece.size());
    }
    Chunks packed;
    pack_onto(packed, joined, 0, joined.size(), parts);
    const std::size_t last = begin + packed.size() - 1;
    replace(chunks, begin, end, std::move(packed));
    begin = last;
  }
  return ok;
}

}  // namespace dendro
