#include "storage/sensor/run.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/vectorised.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

template <class T>
void append_column(std::vector<T>& to, const std::vector<T>& from, std::size_t begin, std::size_t end) {
  to.insert(to.end(), from.data() + begin, from.data() + end);
}

// Leaves out the readings that another at their instant replaces.
void append_standing(Run& to, const Run& from) {
  for (std::size_t begin = 0, end = 0; begin < from.size(); begin = end) {
    Generation replaced = 0;
    for (; end < from.size() && from.time(end) == from.time(begin); ++end)
      replaced = std::max(replaced, from.marks[end].replaces);
    for (std::size_t i = begin; i < end; ++i) {
      if (from.marks[i].generation >= replaced) to.push_back(from, i);
    }
  }
}

DENDRO_VECTORISED std::uint64_t sum_of_digests(const Run& run, std::size_t begin, std::size_t end) {
  const Readings& readings = run.readings;
  std::uint64_t sum = 0;
  for (std::size_t i = begin; i < end; ++i) {
    sum += reading_digest(readings.times[i], readings.values[i], readings.flags[i], run.marks[i]);
  }
  return sum;
}

// As a whole: member by member, it takes longer than unpacking the readings does.
DENDRO_VECTORISED void fill_marks(std::span<Mark> marks, Mark mark) {
  const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(mark);
  for (Mark& each : marks) std::memcpy(static_cast<void*>(&each), words.data(), sizeof words);
}

void truncate(Run& run, std::size_t size) {
  run.readings.resize(size);
  run.marks.resize(size);
}

}  // namespace

std::size_t Run::find(Nanos instant) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(readings.times, instant) - readings.times.begin());
}

void Run::append(const Run& other, std::size_t begin, std::size_t end) {
  append_column(readings.times, other.readings.times, begin, end);
  append_column(readings.values, other.readings.values, begin, end);
  append_column(readings.flags, other.readings.flags, begin, end);
  append_column(marks, other.marks, begin, end);
}

bool Run::unite(const Run& other, std::size_t begin, std::size_t end) {
  if (begin == end) return false;
  if (empty() || readings.times.back() < other.time(begin)) {
    append(other, begin, end);
    return true;
  }
  // Only the readings from the first new instant on are moved.
  Run mine;
  mine.append(*this, find(other.time(begin)), size());
  truncate(*this, size() - mine.size());
  Run merged;
  std::size_t next = 0;
  for (std::size_t theirs = begin; theirs < end; ++theirs) {
    while (next < mine.size() && mine.identity(next) < other.identity(theirs)) merged.push_back(mine, next++);
    merged.push_back(other, theirs);
    if (next == mine.size() || mine.identity(next) != other.identity(theirs)) continue;
    merged.marks.back() = joined(merged.marks.back(), mine.marks[next++]);
  }
  merged.append(mine, next, mine.size());
  const std::size_t unmoved = size();
  append_standing(*this, merged);
  return size() - unmoved != mine.size() || digest(unmoved, size()) != mine.digest(0, mine.size());
}

bool Run::supersedes(const Run& other) const {
  if (size() != other.size()) return false;
  for (std::size_t i = 0; i < size(); ++i) {
    if (identity(i) != other.identity(i) || joined(marks[i], other.marks[i]) != marks[i]) return false;
  }
  return true;
}

bool Run::drop_erased(const DayFacts& facts) {
  if (!facts.removes_any()) return false;
  Run kept;
  for (std::size_t i = 0; i < size(); ++i) {
    const std::optional<Mark> mark = facts.standing(time(i), marks[i]);
    if (!mark) continue;
    kept.push_back(*this, i);
    kept.marks.back() = *mark;
  }
  if (kept.marks == marks) return false;
  *this = std::move(kept);
  return true;
}

std::uint64_t Run::digest(std::size_t begin, std::size_t end) const { return sum_of_digests(*this, begin, end); }

PackedRun PackedRun::of(std::string_view chunk, std::span<const Mark> marks) {
  PackedRun packed{{}, chunk};
  for (const Mark& mark : marks) {
    if (packed.marks.empty() || mark != packed.marks.back().second) packed.marks.emplace_back(0, mark);
    ++packed.marks.back().first;
  }
  return packed;
}

std::string pack_run(const Run& run, std::size_t begin, std::size_t end) {
  const std::string chunk = pack_chunk(run.readings, begin, end);
  return encode(PackedRun::of(chunk, std::span(run.marks).subspan(begin, end - begin)));
}

std::size_t end_of_part(const Run& run, std::size_t begin, std::size_t end) {
  std::size_t stop = std::min(end, begin + limits::chunk_readings);
  if (stop < end) stop = run.find(run.time(stop));
  return stop > begin ? stop : std::min(end, run.find(run.time(begin) + 1));
}

std::vector<std::string> pack_parts(const Run& run) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0, end = 0; begin < run.size(); begin = end) {
    end = end_of_part(run, begin, run.size());
    parts.push_back(pack_run(run, begin, end));
  }
  return parts;
}

Result<Run> unpack_parts(std::span<const std::string> parts) {
  Run all;
  Run some;
  for (const std::string& part : parts) {
    TRY(unpack_run(part, some, limits::slice_readings));
    all.append(some, 0, some.size());
  }
  return all;
}

Status unpack_run(std::string_view part, Run& out, std::size_t count_max) {
  TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(part, "part of a sensor day"));
  TRY(unpack_chunk(packed.chunk, out.readings, count_max));
  out.marks.resize(out.size());
  std::span<Mark> unmarked = out.marks;
  for (const auto& [count, mark] : packed.marks) {
    if (count > unmarked.size()) break;
    fill_marks(unmarked.first(count), mark);
    unmarked = unmarked.subspan(count);
  }
  if (!unmarked.empty()) return error(Errc::corrupt, "a chunk and its marks differ in length");
  return ok;
}

}  // namespace dendro
