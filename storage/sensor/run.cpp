#include "storage/sensor/run.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/vectorised.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

auto identity(const Run& run, std::size_t index) {
  const Readings& readings = run.readings;
  return std::tuple{readings.times[index], std::bit_cast<std::uint64_t>(readings.values[index]), readings.flags[index]};
}

void push_back(Run& to, const Run& from, std::size_t index) {
  to.readings.push_back(from.readings.times[index], from.readings.values[index], from.readings.flags[index]);
  to.marks.push_back(from.marks[index]);
}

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
      if (from.marks[i].generation >= replaced) push_back(to, from, i);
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

// A word at a time: member by member, it takes longer than unpacking the readings does.
DENDRO_VECTORISED void fill_marks(std::span<Mark> marks, Mark mark) {
  const auto word = std::bit_cast<std::uint64_t>(mark);
  for (Mark& each : marks) std::memcpy(static_cast<void*>(&each), &word, sizeof word);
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
    while (next < mine.size() && identity(mine, next) < identity(other, theirs)) push_back(merged, mine, next++);
    push_back(merged, other, theirs);
    if (next == mine.size() || identity(mine, next) != identity(other, theirs)) continue;
    const Mark held = mine.marks[next++];
    Mark& mark = merged.marks.back();
    mark = {std::max(mark.generation, held.generation), std::max(mark.replaces, held.replaces)};
  }
  merged.append(mine, next, mine.size());
  const std::size_t unmoved = size();
  append_standing(*this, merged);
  return size() - unmoved != mine.size() || digest(unmoved, size()) != mine.digest(0, mine.size());
}

bool Run::drop_erased(const DayFacts& facts) {
  if (facts.erases.empty()) return false;
  Run kept;
  for (std::size_t i = 0; i < size(); ++i) {
    if (marks[i].generation >= facts.erased_below(time(i))) push_back(kept, *this, i);
  }
  if (kept.size() == size()) return false;
  *this = std::move(kept);
  return true;
}

std::uint64_t Run::digest(std::size_t begin, std::size_t end) const { return sum_of_digests(*this, begin, end); }

std::string pack_run(const Run& run, std::size_t begin, std::size_t end) {
  const std::string chunk = pack_chunk(run.readings, begin, end);
  PackedRun packed{{}, chunk};
  for (std::size_t i = begin; i < end; ++i) {
    if (i == begin || run.marks[i] != run.marks[i - 1]) packed.marks.emplace_back(0, run.marks[i]);
    ++packed.marks.back().first;
  }
  return encode(packed);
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
