#include "storage/sensor/run.h"

#include <algorithm>

#include "base/varint.h"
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

DENDRO_VECTORISED std::uint64_t sum_of_digests(const Readings& readings, std::size_t begin, std::size_t end,
                                               std::uint64_t of_mark) {
  std::uint64_t sum = 0;
  for (std::size_t i = begin; i < end; ++i)
    sum += reading_digest(readings.times[i], readings.values[i], readings.flags[i], of_mark);
  return sum;
}

void truncate(Run& run, std::size_t size) {
  run.readings.resize(size);
  run.marks.truncate(size);
}

void append_readings(Readings& to, const Readings& from, std::size_t begin, std::size_t end) {
  append_column(to.times, from.times, begin, end);
  append_column(to.values, from.values, begin, end);
  append_column(to.flags, from.flags, begin, end);
}

}  // namespace

std::size_t Run::find(Nanos instant) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(readings.times, instant) - readings.times.begin());
}

void Run::append(const Run& other, std::size_t begin, std::size_t end) {
  append_readings(readings, other.readings, begin, end);
  other.marks.for_each(begin, end,
                       [this](std::size_t from, std::size_t to, const Mark& mark) { marks.append(mark, to - from); });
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
    const Mark& mark = other.marks[theirs];
    const bool in_both = next < mine.size() && mine.identity(next) == other.identity(theirs);
    next += in_both ? 1 : 0;
    merged.push_back(other, theirs,
                     in_both && mine.marks[next - 1] != mark ? joined(mark, mine.marks[next - 1]) : mark);
  }
  merged.append(mine, next, mine.size());
  const std::size_t unmoved = size();
  append_standing(*this, merged);
  return size() - unmoved != mine.size() || digest(unmoved, size()) != mine.digest(0, mine.size());
}

bool Run::supersedes(const Run& other) const {
  if (size() != other.size()) return false;
  for (std::size_t i = 0; i < size(); ++i) {
    if (identity(i) != other.identity(i)) return false;
  }
  bool keeps_marks = true;
  marks.for_each(0, size(), [&](std::size_t begin, std::size_t end, const Mark& own) {
    other.marks.for_each(begin, end, [&](std::size_t /*begin*/, std::size_t /*end*/, const Mark& theirs) {
      keeps_marks = keeps_marks && joined(own, theirs) == own;
    });
  });
  return keeps_marks;
}

bool Run::drop_erased(const DayFacts& facts) {
  if (!facts.removes_any()) return false;
  Run kept;
  marks.for_each(0, size(), [&](std::size_t begin, std::size_t end, const Mark& held) {
    for (std::size_t stop = 0; begin < end; begin = stop) {
      stop = std::min(end, find(facts.next_removal_edge(time(begin))));
      const std::optional<Mark> mark = facts.standing(time(begin), held);
      if (!mark) continue;
      append_readings(kept.readings, readings, begin, stop);
      kept.marks.append(*mark, stop - begin);
    }
  });
  if (kept.marks == marks) return false;
  *this = std::move(kept);
  return true;
}

std::uint64_t Run::digest(std::size_t begin, std::size_t end) const {
  std::uint64_t sum = 0;
  marks.for_each(begin, end, [&](std::size_t from, std::size_t to, const Mark& mark) {
    const std::uint64_t of_the_rest = mark.writers.digest() + (static_cast<std::uint64_t>(mark.former) << 32U) +
                                      (mark.provisional ? std::uint64_t{1} << 63U : 0);
    sum += sum_of_digests(readings, from, to, mark_digest(mark.generation, mark.replaces, of_the_rest));
  });
  return sum;
}

PackedRun PackedRun::of(std::string_view chunk, const MarkColumn& marks, std::size_t begin, std::size_t end) {
  PackedRun packed{{}, chunk};
  bool has_formers = false;
  marks.for_each(begin, end, [&](std::size_t from, std::size_t to, Mark mark) {
    has_formers = std::exchange(mark.former, FormerValues::none) != FormerValues::none || has_formers;
    if (packed.marks.empty() || mark != packed.marks.back().second) packed.marks.emplace_back(0, mark);
    packed.marks.back().first += static_cast<std::uint32_t>(to - from);
  });
  if (!has_formers) return packed;
  marks.for_each(begin, end, [&](std::size_t from, std::size_t to, const Mark& mark) {
    for (; from < to; ++from) put_varint(packed.formers, static_cast<std::uint32_t>(mark.former));
  });
  return packed;
}

std::string pack_run(const Run& run, std::size_t begin, std::size_t end) {
  const std::string chunk = pack_chunk(run.readings, begin, end);
  return encode(PackedRun::of(chunk, run.marks, begin, end));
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
  out.marks.truncate(0);
  ByteReader formers(packed.formers);
  for (auto [count, mark] : packed.marks) {
    if (packed.formers.empty()) out.marks.append(mark, count);
    for (; !packed.formers.empty() && count > 0 && formers.require(out.marks.size() < out.size()); --count) {
      mark.former = FormerValues{static_cast<std::uint32_t>(formers.varint_up_to(UINT32_MAX))};
      out.marks.append(mark);
    }
  }
  if (out.marks.size() != out.size() || !formers.finished())
    return error(Errc::corrupt, "a chunk and its marks differ in length");
  return ok;
}

}  // namespace dendro
