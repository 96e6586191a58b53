#include "coordinator/sensors/write_plan.h"

#include <algorithm>
#include <numeric>

#include "storage/sensor/chunk.h"
#include "storage/sensor/day_overlap.h"

namespace dendro {
namespace {

Status check_delivery(const Delivery& delivery, OnConflict on_conflict, Readings& readings) {
  TRY(check_sensor_name("serial", delivery.series.serial));
  TRY(check_sensor_name("channel", delivery.series.channel));
  if (!delivery.unit.empty()) TRY(check_sensor_name("unit", delivery.unit));
  if (delivery.interval < 0) return error(Errc::invalid, "the interval is negative");
  TRY(unpack_chunk(delivery.chunk, readings));
  if (!increase(readings.times) && !takes_raced_readings(on_conflict))
    return error(Errc::invalid, "an instant occurs twice in the chunk");
  if (!are_finite(readings.values)) return error(Errc::invalid, "a value in the chunk is not a finite number");
  const TimeSpan day = span_of_day(day_of(readings.times.front()));
  const TimeSpan replaced = delivery.replaces.value_or(day);
  if (replaced.from < day.from || replaced.to > day.to || replaced.from >= replaced.to) {
    return error(Errc::invalid, "the span to replace is not within the chunk's day");
  }
  return ok;
}

}  // namespace

Status WritePlan::prepare(Nanos kept_from) {
  thread_local Readings readings;
  std::size_t total = 0;
  for (std::uint32_t index = 0; index < deliveries_.size(); ++index) {
    const Delivery& delivery = deliveries_[index];
    if (const Status checked = check_delivery(delivery, manner_.on_conflict, readings); !checked) {
      return error(Errc::invalid, "chunk {}: {}", index + 1, checked.error().message);
    }
    total += readings.size();
    if (total > limits::write_readings) {
      return error(Errc::too_large, "one write takes at most {} readings", limits::write_readings);
    }
    const TimeSpan span{readings.times.front(), readings.times.back() + 1};
    if (span.from < kept_from) {
      report.expired += readings.size();
      continue;
    }
    items_.push_back(
        {.delivery = index,
         .span = span,
         .count = static_cast<std::uint32_t>(readings.size()),
         .mark = {.writers = Writers(manner_.tag), .provisional = delivery.provisional && manner_.level >= 2},
         .erases = manner_.removes ? delivery.replaces : std::nullopt});
    keys.push_back(header_key(bucket_, delivery.series, day_of(span.from)));
    TRY(count_unit(delivery, keys.back()));
    const std::string_view unit = manner_.level < 2 ? std::string_view() : delivery.unit;
    questions.push_back(encode_tagged(DayQuestion::overlap, OverlapQuestion{span, delivery.chunk, unit}));
  }
  return ok;
}

void WritePlan::hear(std::uint32_t item, ReadResult answer) {
  items_[item].day_exists = items_[item].day_exists || answer.digest != 0;
  if (!answer.bytes.empty()) answers_[item].emplace_back(std::move(answer.bytes)).shrink_to_fit();
}

Status WritePlan::settle(Generation of_new_days, ChangeList& changes) {
  mark_contested();
  TRY(learn_generations(of_new_days));
  std::size_t contradicted = 0;
  for (const Item& item : items_) contradicted += item.replaces ? 0 : item.contradicted;
  report.conflicts.reserve(contradicted);
  for (std::uint32_t item = 0; item < items_.size(); ++item) {
    TRY_ASSIGN(Fates fates, weigh_answers(item));
    if (items_[item].contested && !takes_raced_readings(manner_.on_conflict))
      TRY(weigh_earlier_deliveries(item, fates));
    TRY_ASSIGN(const std::string copy, make_copy(items_[item], std::move(fates)));
    if (copy.empty()) continue;
    changes.add(keys[item], copy);
    written.push_back(written_day(item));
  }
  return ok;
}

bool WritePlan::replaces_values() const {
  return manner_.removes && (manner_.on_conflict == OnConflict::replace || manner_.on_conflict == OnConflict::restore);
}

std::string_view WritePlan::chunk_of(const Item& item) const {
  return item.trimmed ? *item.trimmed : deliveries_[item.delivery].chunk;
}

Status WritePlan::count_unit(const Delivery& delivery, const Key& day) {
  if (delivery.unit.empty()) return ok;
  std::set<std::string_view>& units = units_[day.point()];
  units.insert(delivery.unit);
  if (units.size() <= limits::day_units) return ok;
  return error(Errc::too_large, "{} has more than {} units in one day: is that column a unit?", day.name(),
               limits::day_units);
}

// Goes through each day's deliveries by their start, and compares each with the one so far that ends furthest on.
void WritePlan::mark_contested() {
  std::vector<std::uint32_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::less{},
                    [&](std::uint32_t i) { return std::pair(keys[i].point(), items_[i].span.from); });
  for (std::size_t i = 1, furthest = order.front(); i < order.size(); ++i) {
    Item& next = items_[order[i]];
    const bool same_day = keys[order[i]].point() == keys[furthest].point();
    if (same_day && next.span.from < items_[furthest].span.to) next.contested = items_[furthest].contested = true;
    if (!same_day || next.span.to > items_[furthest].span.to) furthest = order[i];
  }
}

// Requires the item's readings in scratch_.
bool WritePlan::completes(const Holder& holder, std::uint32_t reading) const {
  return holder.mark->provisional && reading < scratch_.size() &&
         is_longer_form(holder, scratch_.values[reading], scratch_.flags[reading]);
}

// Likewise.
bool WritePlan::may_be_cut_from(const Holder& holder, const Item& item, std::uint32_t reading) const {
  return item.mark.provisional &&
         is_longer_form({scratch_.values[reading], scratch_.flags[reading]}, holder.value, holder.flags);
}

Status WritePlan::note_answer(Item& item, const std::string& answer) {
  TRY_ASSIGN(const Overlap overlap, decode<Overlap>(answer, "answer of a replica"));
  item.mark.generation = std::max(item.mark.generation, overlap.generation);
  item.other_unit_until = std::max(item.other_unit_until, overlap.other_unit_until.value_or(all_time.from));
  item.contradicted = std::max(item.contradicted, overlap.others.size());
  item.overlaps = item.overlaps || item.contradicted > 0 || !overlap.same.empty() || !overlap.erases.empty() ||
                  !overlap.withdrawals.empty() || !overlap.superseded.empty();
  const auto is_provisional = [](const Overlap::Other& other) { return other.mark.provisional; };
  if (!manner_.removes || std::ranges::none_of(overlap.others, is_provisional)) return ok;
  TRY(unpack_chunk(chunk_of(item), scratch_));
  for (const Overlap::Other& other : overlap.others)
    item.completes = item.completes || completes({other.value, other.flags, &other.mark}, other.index);
  return ok;
}

// A write takes the greatest generation that the replicas report, so that no erase which they know of removes it. If
// none has the day, it may have been reaped, and the document's generation is as great as any reaped day's.
// A write that removes something has the next generation as its fence, and stores at the one after that. So it also
// replaces a value that is delivered again behind the fence. The others of this call to the same day store there too,
// or it would remove them.
Status WritePlan::learn_generations(Generation of_new_days) {
  std::unordered_map<std::uint64_t, Generation> raised;
  for (std::uint32_t index = 0; index < items_.size(); ++index) {
    Item& item = items_[index];
    item.mark.generation = item.day_exists ? 0 : of_new_days;
    if (const auto answers = answers_.find(index); answers != answers_.end()) {
      for (const std::string& answer : answers->second) TRY(note_answer(item, answer));
    }
    item.replaces = item.contradicted > 0 && replaces_values();
    const bool replaces_unit = item.other_unit_until > item.span.from && replaces_values();
    if (!item.replaces && !item.completes && !replaces_unit && !item.erases) continue;
    Generation& generation = raised[keys[index].point()];
    generation = std::max(generation, item.mark.generation + 1);
  }
  for (std::uint32_t index = 0; index < items_.size(); ++index) {
    const auto found = raised.find(keys[index].point());
    if (found == raised.end()) continue;
    Item& item = items_[index];
    item.fence = found->second;
    item.mark.generation = std::max(item.mark.generation, item.fence + 1);
    item.displaces = item.replaces || item.completes || (item.contradicted > 0 && item.erases);
    fences.push_back({keys[index], item.span, item.fence});
  }
  return ok;
}

// Leaves among the contradicted only those that are refused.
Result<Fates> WritePlan::weigh_answers(std::uint32_t index) {
  const Item& item = items_[index];
  if (!item.overlaps) return Fates();
  TRY(unpack_chunk(chunk_of(item), scratch_));
  // They are decoded again, as those of all items together may be large.
  TRY_ASSIGN(Fates fates, Fates::weigh(std::exchange(answers_[index], {}), scratch_));
  if (item.displaces) fates.formers.resize(item.count);
  report.replaced += std::erase_if(fates.contradicted, [&](const auto& contradicted) {
    const auto& [reading, holder] = contradicted;
    const bool goes = (item.replaces && !may_be_cut_from(holder, item, reading)) ||
                      (item.completes && completes(holder, reading)) ||
                      (item.erases && item.erases->contains(scratch_.times[reading]));
    if (goes && manner_.level >= 2)
      fates.formers[reading] = followed_by(holder.mark->former, holder.value, holder.flags);
    return goes;
  });
  if (manner_.on_conflict != OnConflict::refuse || item.erases) return fates;
  fates.spare_corrections(scratch_);
  // A copy of the file that was cut short may also come after the whole one.
  std::erase_if(fates.contradicted, [&](const auto& contradicted) {
    return fates.corrected[contradicted.first] = may_be_cut_from(contradicted.second, item, contradicted.first);
  });
  return fates;
}

Status WritePlan::weigh_earlier_deliveries(std::uint32_t index, Fates& fates) {
  TRY(unpack_chunk(deliveries_[items_[index].delivery].chunk, scratch_));
  fates.duplicate.resize(scratch_.size());
  auto& taken = taken_[keys[index].bytes()];
  for (std::uint32_t reading = 0; reading < scratch_.size(); ++reading) {
    if (!fates.is_stored(reading)) continue;
    const Holder mine{scratch_.values[reading], scratch_.flags[reading]};
    const auto [place, is_new] = taken.try_emplace(scratch_.times[reading], mine);
    if (is_new) continue;
    const Holder& holder = place->second;
    if (!fates.held.empty() && fates.held[reading] != nullptr && !fates.duplicate[reading])
      fates.held[reading] = &items_[index].mark;
    fates.duplicate[reading] = std::bit_cast<std::uint64_t>(holder.value) == std::bit_cast<std::uint64_t>(mine.value) &&
                               holder.flags == mine.flags;
    if (!fates.duplicate[reading]) fates.contradicted[reading] = holder;
  }
  return ok;
}

// Reports the readings that are not to be stored, and takes them out of the delivery.
Status WritePlan::leave_out(Item& item, const Fates& fates) {
  TRY(unpack_chunk(chunk_of(item), scratch_));
  for (const auto& [reading, holder] : fates.contradicted)
    report.conflicts.push_back({item.delivery, reading, scratch_.times[reading], holder.value, holder.flags});
  Readings kept;
  for (std::uint32_t reading = 0; reading < item.count; ++reading) {
    if (fates.is_stored(reading))
      kept.push_back(scratch_.times[reading], scratch_.values[reading], scratch_.flags[reading]);
  }
  report.corrected += item.count - kept.size() - fates.contradicted.size();
  item.count = static_cast<std::uint32_t>(kept.size());
  item.trimmed = kept.empty() ? std::string() : pack_chunk(kept);
  if (!kept.empty()) item.span = {kept.times.front(), kept.times.back() + 1};
  return ok;
}

// Of the readings that are to be stored. A duplicate keeps its earlier writers, whatever their generation. At an
// instant that was empty, a write that races with this one is not replaced, as no step would have it.
MarkColumn WritePlan::marks_of(const Item& item, const Fates& fates) const {
  const std::vector<FormerValues>& brought = deliveries_[item.delivery].formers;
  const auto fate_of = [&](std::uint32_t i) {
    FormerValues former = brought.empty() ? FormerValues::none : brought[i];
    if (former == FormerValues::none && !fates.formers.empty()) former = fates.formers[i];
    const Mark* const held = fates.held.empty() ? nullptr : fates.held[i];
    return std::tuple(fates.is_stored(i), held, held != nullptr && fates.duplicate[i], former);
  };
  MarkColumn marks;
  const bool are_alike = fates.duplicate.empty() && brought.empty();
  for (std::uint32_t begin = 0, end = 0; begin < item.count; begin = end) {
    const auto fate = fate_of(begin);
    while (end < item.count && fate_of(end) == fate) end = are_alike ? item.count : end + 1;
    const auto [is_stored, held, is_duplicate, former] = fate;
    Mark mark = item.mark;
    mark.former = former;
    if (held != nullptr && item.displaces) mark.replaces = mark.generation;
    if (is_duplicate) {
      mark.writers = mark.writers.joined(held->writers);
      mark.provisional = mark.provisional && held->provisional;
    }
    if (is_stored) marks.append(mark, end - begin);
  }
  return marks;
}

DayFacts WritePlan::facts_of(const Item& item, DayFacts removals) const {
  const Delivery& delivery = deliveries_[item.delivery];
  DayFacts facts{.generation = item.mark.generation, .superseded = delivery.superseded};
  for (Superseded& each : facts.superseded) each.generation = facts.generation;
  if (item.erases) facts.erases.push_back({*item.erases, item.fence});
  // Only a replace changes the unit of what is stored.
  TimeSpan of_unit = item.span;
  if (manner_.on_conflict == OnConflict::refuse && !item.erases)
    of_unit.from = std::max(of_unit.from, item.other_unit_until);
  if (item.count > 0 && !delivery.unit.empty() && of_unit.from < of_unit.to)
    facts.units.push_back({facts.generation, delivery.unit, of_unit, item.mark.writers});
  if (item.count > 0 && manner_.tag == 0) facts.interval = delivery.interval;
  if (item.count > 0 && manner_.tag != 0 && delivery.interval > 0)
    facts.intervals.push_back({facts.generation, delivery.interval, item.mark.writers});
  removals.merge(facts);
  return removals;
}

// Duplicates are written again: what one replica holds may not be on a quorum. Empty if there is nothing to write.
Result<std::string> WritePlan::make_copy(Item& item, Fates fates) {
  const auto duplicates = static_cast<std::size_t>(std::count(fates.duplicate.begin(), fates.duplicate.end(), true));
  const MarkColumn marks = marks_of(item, fates);
  if (!fates.contradicted.empty() || std::ranges::count(fates.corrected, true) > 0) TRY(leave_out(item, fates));
  report.duplicates += duplicates;
  report.stored += item.count - duplicates;
  if (item.count == 0 && !item.erases) return std::string();
  DayCopy copy{facts_of(item, std::move(fates.removals))};
  const std::string part = encode(PackedRun::of(chunk_of(item), marks, 0, marks.size()));
  if (item.count > 0) copy.parts.emplace_back(part);
  return encode_tagged(Kind::sensor_day, copy);
}

WrittenDay WritePlan::written_day(std::uint32_t index) const {
  const Item& item = items_[index];
  const Delivery& delivery = deliveries_[item.delivery];
  WrittenDay day{&keys[index], &delivery, hull(item.span, item.erases.value_or(item.span)), item.mark.generation};
  const bool corrects = manner_.on_conflict == OnConflict::correct;
  if (item.displaces || item.erases)
    day.removes = {chunk_of(item), item.erases, item.displaces, corrects, manner_.tag, item.fence};
  return day;
}

}  // namespace dendro
