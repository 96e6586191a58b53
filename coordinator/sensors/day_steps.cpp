#include "coordinator/sensors/day_steps.h"

#include "coordinator/sensors/fates.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

constexpr std::size_t day_steps_bytes = 2 * limits::mib;
constexpr std::size_t bytes_of_a_bare_day = 64;

Status take_out_of_parts(std::vector<std::string>& parts, TimeSpan span) {
  TRY_ASSIGN(const Run all, unpack_parts(parts));
  const std::size_t begin = all.find(span.from);
  const std::size_t end = all.find(span.to);
  if (begin >= end) return ok;
  Run kept;
  kept.append(all, 0, begin);
  kept.append(all, end, all.size());
  parts = pack_parts(kept);
  return ok;
}

}  // namespace

DayStep DayStep::before(SeriesName series, const DayPiece& piece) {
  return {.series = std::move(series),
          .span = piece.span,
          .units = piece.facts.units,
          .interval = piece.facts.declared_interval()};
}

void add_missing(std::vector<Superseded>& out, const std::vector<Superseded>& some,
                 const std::vector<Superseded>& others) {
  std::ranges::copy_if(some, std::back_inserter(out), [&](const Superseded& one) {
    return std::ranges::none_of(others, [&](const Superseded& other) { return one.is_about(other); });
  });
}

void DayStep::note_superseded(TimeSpan erased_span, const DayFacts& facts, const std::vector<Superseded>& kept) {
  const std::vector<Superseded> standing = facts.superseded_within(erased_span);
  add_missing(remembered, kept, standing);
  add_missing(forgotten, standing, kept);
}

void DaySteps::add(DayStep day, Effect effect) {
  count(effect);
  if (!log_.keeps_steps()) return;
  bytes_ += bytes_of_a_bare_day + day.series.serial.size() + day.series.channel.size();
  for (const auto* parts : {&day.erased, &day.replaced, &day.written}) {
    for (const std::string& part : *parts) bytes_ += part.size();
  }
  step_.days.push_back(std::move(day));
}

bool DaySteps::full() const { return bytes_ >= day_steps_bytes; }

Task<Status> DaySteps::flush() {
  if (step_.days.empty() && effect_ == Effect()) co_return ok;
  std::string step = step_.days.empty() ? std::string() : encode_tagged(CompanyStep::readings, step_);
  step_.days.clear();
  bytes_ = 0;
  const Effect effect = std::exchange(effect_, {});
  co_return co_await log_.keep(bucket_, std::move(step), effect);
}

Result<Displaced> displaced_by(const Displacement& write, SeriesName series, const DayPiece& piece) {
  TRY_ASSIGN(const Run held, unpack_parts(piece.parts));
  Run delivered;
  if (!write.chunk.empty()) TRY(unpack_chunk(write.chunk, delivered.readings));
  Run erased;
  Run replaced;
  for (std::size_t begin = 0, end = 0, next = 0; begin < held.size(); begin = end) {
    const Nanos time = held.time(begin);
    while (end < held.size() && held.time(end) == time) ++end;
    while (next < delivered.size() && delivered.time(next) < time) ++next;
    const bool is_delivered = next < delivered.size() && delivered.time(next) == time;
    const bool is_removed = (is_delivered && write.replaces) || (write.erased && write.erased->contains(time));
    if (!is_removed || (is_delivered && end - begin == 1 && held.identity(begin) == delivered.identity(next))) continue;
    for (std::size_t i = begin; i < end; ++i) {
      const Mark& mark = held.marks[i];
      const std::optional<Writers> others = write.tag == 0 ? mark.writers : mark.writers.without(write.tag);
      if (!others || (!is_delivered && mark.generation >= write.fence)) continue;
      (is_delivered ? replaced : erased)
          .push_back(held, i, {mark.generation, mark.replaces, *others, mark.former, mark.provisional});
    }
  }
  Displaced displaced{DayStep::before(std::move(series), piece), erased.size()};
  displaced.step.erased = pack_parts(erased);
  displaced.step.replaced = pack_parts(replaced);
  if (!write.erased) return displaced;
  if (write.corrects) displaced.superseded = superseded_in(*write.erased, held, erased, piece.facts, write.fence);
  displaced.step.note_superseded(*write.erased, piece.facts, displaced.superseded);
  return displaced;
}

std::vector<TimeSpan> ReadingsPurge::spans_of(const SeriesName& series) const {
  const auto own = of_series_.find(series);
  std::vector<TimeSpan> spans = own == of_series_.end() ? std::vector<TimeSpan>() : own->second;
  for (const auto& [filter, span] : of_filters_) {
    if (filter.takes(series)) spans.push_back(span);
  }
  return spans;
}

Result<std::string> ReadingsPurge::rewrite(std::string_view step) {
  if (!has_tag(step, CompanyStep::readings)) return std::string(step);
  TRY_ASSIGN(auto readings, decode_tagged<ReadingsStep>(CompanyStep::readings, step, "step of an operation"));
  for (DayStep& day : readings.days) {
    if (!day.has_to_put_back()) continue;
    for (const TimeSpan span : day.moved_to ? spans_of(*day.moved_to) : std::vector<TimeSpan>()) {
      if (std::ranges::count(spans_of(day.series), span) == 0) add(day.series, span);
    }
    for (const TimeSpan span : spans_of(day.series)) {
      if (!span.overlaps(day.span)) continue;
      std::erase_if(day.forgotten, [&](const Superseded& each) { return each.span.overlaps(span); });
      for (auto* const parts : {&day.erased, &day.replaced, &day.written}) TRY(take_out_of_parts(*parts, span));
    }
  }
  return encode_tagged(CompanyStep::readings, readings);
}

}  // namespace dendro
