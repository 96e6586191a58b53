#include "coordinator/sensors/fates.h"

#include <array>
#include <charconv>

#include "storage/sensor/day_overlap.h"

namespace dendro {
namespace {

struct ReadingRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

ReadingRange range_within(const Readings& readings, TimeSpan span) {
  const auto place = [&](Nanos time) {
    return static_cast<std::size_t>(std::ranges::lower_bound(readings.times, time) - readings.times.begin());
  };
  return {place(span.from), place(span.to)};
}

std::uint64_t digest_of_values(const Readings& readings, ReadingRange range) {
  std::uint64_t sum = 0;
  for (std::size_t i = range.begin; i < range.end; ++i)
    sum += reading_digest(readings.times[i], readings.values[i], readings.flags[i], mark_digest(0));
  return sum;
}

// Calls `visit` with the index of a delivered reading, the mark of one that is held at its instant, and that one if it
// differs.
template <class Visit>
void for_each_held(const std::vector<Overlap>& overlaps, std::uint32_t count, Visit visit) {
  for (const Overlap& overlap : overlaps) {
    for (const Overlap::Same& same : overlap.same) {
      for (std::uint32_t i = same.begin; i < std::min(same.end, count); ++i) visit(i, same.mark, nullptr);
    }
    for (const Overlap::Other& other : overlap.others) {
      if (other.index < count) visit(other.index, other.mark, &other);
    }
  }
}

// Works marks out, and keeps them in `kept`. Readings in a row nearly always have the same, so it remembers the last.
class StandingMarks {
 public:
  StandingMarks(const DayFacts& removals, std::deque<Mark>& kept) : removals_(removals), kept_(kept) {}

  // Null if the reading is removed.
  const Mark* of(Nanos time, const Mark& held) {
    if (held_ != nullptr && alike_.contains(time) && (&held == held_ || held == *held_)) return standing_;
    held_ = &held;
    alike_ = {time, removals_.next_removal_edge(time)};
    const std::optional<Mark> mark = removals_.standing(time, held);
    return standing_ = mark ? &kept_.emplace_back(*mark) : nullptr;
  }

  const Mark* of_both(const Mark* one, const Mark* other) {
    if (std::pair(one, other) != std::exchange(joining_, {one, other}))
      joined_ = &kept_.emplace_back(joined(*one, *other));
    return joined_;
  }

 private:
  const DayFacts& removals_;
  std::deque<Mark>& kept_;
  const Mark* held_ = nullptr;
  TimeSpan alike_;
  const Mark* standing_ = nullptr;
  std::pair<const Mark*, const Mark*> joining_;
  const Mark* joined_ = nullptr;
};

}  // namespace

bool is_longer_form(const Holder& cut, double value, std::uint32_t flags) {
  if (flags != cut.flags)
    return value == cut.value && (cut.flags == 0 || std::to_string(flags).starts_with(std::to_string(cut.flags)));
  const auto digits_of = [](double number) {
    std::array<char, 400> room{};
    return std::string(room.data(), std::to_chars(room.begin(), room.end(), number, std::chars_format::fixed).ptr);
  };
  const std::string begun = digits_of(cut.value);
  return digits_of(value).starts_with(begun) || fmt::format("{}", value).starts_with(begun);
}

Result<Fates> Fates::weigh(const std::vector<std::string>& answers, const Readings& delivered) {
  Fates fates;
  std::vector<Overlap> overlaps;
  for (const std::string& answer : answers) {
    TRY_ASSIGN(overlaps.emplace_back(), decode<Overlap>(answer, "answer of a replica"));
    const Overlap& overlap = overlaps.back();
    fates.removals.merge(
        {.erases = overlap.erases, .withdrawals = overlap.withdrawals, .superseded = overlap.superseded});
  }
  const auto count = static_cast<std::uint32_t>(delivered.size());
  std::vector<Generation> replaced_below(count);
  for_each_held(overlaps, count, [&](std::uint32_t i, const Mark& mark, const Overlap::Other* /*other*/) {
    replaced_below[i] = std::max(replaced_below[i], mark.replaces);
  });
  fates.duplicate.resize(count);
  fates.held.resize(count);
  fates.marks = std::make_unique<std::deque<Mark>>();
  StandingMarks marks(fates.removals, *fates.marks);
  for_each_held(overlaps, count, [&](std::uint32_t i, const Mark& held, const Overlap::Other* other) {
    const Mark* const mark = marks.of(delivered.times[i], held);
    if (mark == nullptr || mark->generation < replaced_below[i]) return;
    if (other == nullptr) {
      fates.held[i] = fates.duplicate[i] ? marks.of_both(fates.held[i], mark) : mark;
      fates.duplicate[i] = true;
    } else if (!fates.duplicate[i]) {
      fates.contradicted[i] = {other->value, other->flags, mark};
      fates.held[i] = mark;
    }
  });
  std::erase_if(fates.contradicted, [&](const auto& reading) { return fates.duplicate[reading.first]; });
  return fates;
}

void Fates::spare_corrections(const Readings& delivered) {
  if (contradicted.empty() && removals.superseded.empty()) return;
  corrected.resize(delivered.size());
  for (const Superseded& old : removals.superseded_within(all_time)) {
    const ReadingRange range = range_within(delivered, old.span);
    if (digest_of_values(delivered, range) != old.digest) continue;
    for (std::size_t i = range.begin; i < range.end; ++i) corrected[i] = !duplicate[i];
  }
  for (const auto& [reading, holder] : contradicted) {
    if (includes(holder.mark->former, delivered.values[reading], delivered.flags[reading])) corrected[reading] = true;
  }
  std::erase_if(contradicted, [&](const auto& reading) { return corrected[reading.first]; });
}

std::vector<Superseded> superseded_in(TimeSpan span, const Run& held, const Run& vanished, const DayFacts& facts,
                                      Generation generation) {
  std::vector<Superseded> hours = facts.superseded_within(span);
  for (Superseded& earlier : hours) earlier.generation = generation;
  for (std::size_t next = 0; next < vanished.size();) {
    const Nanos start = floor_div(vanished.time(next), nanos_per_hour) * nanos_per_hour;
    const ReadingRange range = range_within(held.readings, common(span, {start, start + nanos_per_hour}));
    hours.push_back(
        {{held.time(range.begin), held.time(range.end - 1) + 1}, digest_of_values(held.readings, range), generation});
    next = vanished.find(start + nanos_per_hour);
  }
  return hours;
}

}  // namespace dendro
