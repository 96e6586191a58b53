// Sensors::write. It asks a quorum what they hold at the instants of each delivery, decides from their answers which
// readings are new, duplicates or conflicts, and has the rest merged. Replicas never refuse a merge, so two writes that
// race may both be stored at one instant.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/counters.h"
#include "base/limits_input.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/fates.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/sensors/write_step.h"
#include "coordinator/usage/quotas.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/day_overlap.h"

namespace dendro {
namespace {

bool replaces_values(OnConflict on_conflict) {
  return on_conflict == OnConflict::replace || on_conflict == OnConflict::restore;
}

bool takes_raced_readings(OnConflict on_conflict) {
  return on_conflict == OnConflict::move || on_conflict == OnConflict::restore;
}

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

// One call of Sensors::write, between its steps. prepare() and settle() compute, and run on a worker.
class SensorWrite {
 public:
  SensorWrite(const std::string& bucket, std::vector<Delivery>& deliveries, OnConflict on_conflict, WriterTag tag = 0)
      : bucket_(bucket), deliveries_(deliveries), on_conflict_(on_conflict), tag_(tag) {}

  // Fills `keys` and `questions`, for the deliveries that have not expired.
  Status prepare(Nanos kept_from) {
    thread_local Readings readings;
    std::size_t total = 0;
    for (std::uint32_t index = 0; index < deliveries_.size(); ++index) {
      const Delivery& delivery = deliveries_[index];
      if (const Status checked = check_delivery(delivery, on_conflict_, readings); !checked) {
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
      items_.push_back({.delivery = index,
                        .span = span,
                        .count = static_cast<std::uint32_t>(readings.size()),
                        .mark = {.writers = only(tag_)}});
      keys.push_back(header_key(bucket_, delivery.series, day_of(span.from)));
      TRY(count_unit(delivery, keys.back()));
      // Only a cluster of format level 2 has tags, and takes the unit.
      const std::string_view unit = tag_ == 0 ? std::string_view() : delivery.unit;
      questions.push_back(encode_tagged(DayQuestion::overlap, OverlapQuestion{span, delivery.chunk, unit}));
    }
    return ok;
  }

  void hear(std::uint32_t item, ReadResult answer) {
    items_[item].day_exists = items_[item].day_exists || answer.digest != 0;
    if (!answer.bytes.empty()) answers_[item].emplace_back(std::move(answer.bytes)).shrink_to_fit();
  }

  // Decides each reading's fate, and adds what is to be written to `changes`.
  Status settle(Generation of_new_days, ChangeList& changes) {
    mark_contested();
    TRY(learn_generations(of_new_days));
    std::size_t contradicted = 0;
    for (const Item& item : items_) contradicted += item.replaces ? 0 : item.contradicted;
    report.conflicts.reserve(contradicted);
    for (std::uint32_t item = 0; item < items_.size(); ++item) {
      TRY_ASSIGN(Fates fates, weigh_answers(item));
      if (items_[item].contested && !takes_raced_readings(on_conflict_)) TRY(weigh_earlier_deliveries(item, fates));
      TRY_ASSIGN(const std::string copy, make_copy(items_[item], std::move(fates)));
      if (copy.empty()) continue;
      changes.add(keys[item], copy);
      written.push_back(written_day(item));
    }
    return ok;
  }

  std::vector<Key> keys;
  std::vector<std::string> questions;
  WriteReport report;
  std::vector<WrittenDay> written;

 private:
  // A delivery that is to be written.
  struct Item {
    std::uint32_t delivery = 0;
    TimeSpan span;
    std::uint32_t count = 0;
    Mark mark;
    Nanos other_unit_until = all_time.from;
    bool day_exists = false;
    bool overlaps = false;         // Some replica holds readings or erases in its span.
    std::size_t contradicted = 0;  // The most of its readings that any replica has others for.
    bool replaces = false;         // It is to remove stored readings that contradict it.
    bool contested = false;        // Its span overlaps another's of the same day.
  };

  Status count_unit(const Delivery& delivery, const Key& day) {
    if (delivery.unit.empty()) return ok;
    std::set<std::string_view>& units = units_[day.point()];
    units.insert(delivery.unit);
    if (units.size() <= limits::day_units) return ok;
    return error(Errc::too_large, "{} has more than {} units in one day: is that column a unit?", day.name(),
                 limits::day_units);
  }

  // Goes through each day's deliveries by their start, and compares each with the one so far that ends furthest on.
  void mark_contested() {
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

  // A write takes the greatest generation that the replicas report, so that no erase which they know of removes it. If
  // none has the day, it may have been reaped, and the document's generation is as great as any reaped day's.
  // A write that removes something takes the next generation. So do the others of this call to the same day, or it
  // would remove them too.
  Status learn_generations(Generation of_new_days) {
    std::unordered_map<std::uint64_t, Generation> raised;
    for (std::uint32_t index = 0; index < items_.size(); ++index) {
      Item& item = items_[index];
      item.mark.generation = item.day_exists ? 0 : of_new_days;
      if (const auto answers = answers_.find(index); answers != answers_.end()) {
        for (const std::string& answer : answers->second) {
          TRY_ASSIGN(const Overlap overlap, decode<Overlap>(answer, "answer of a replica"));
          item.mark.generation = std::max(item.mark.generation, overlap.generation);
          item.other_unit_until = std::max(item.other_unit_until, overlap.other_unit_until.value_or(all_time.from));
          item.contradicted = std::max(item.contradicted, overlap.others.size());
          item.overlaps = item.overlaps || item.contradicted > 0 || !overlap.same.empty() || !overlap.erases.empty() ||
                          !overlap.withdrawals.empty();
        }
      }
      item.replaces = item.contradicted > 0 && replaces_values(on_conflict_);
      const Delivery& delivery = deliveries_[item.delivery];
      const bool replaces_unit = item.other_unit_until > item.span.from && replaces_values(on_conflict_);
      if (!item.replaces && !replaces_unit && !delivery.replaces && !delivery.corrects) continue;
      Generation& generation = raised[keys[index].point()];
      generation = std::max(generation, item.mark.generation + 1);
    }
    for (std::uint32_t index = 0; index < items_.size(); ++index) {
      const auto found = raised.find(keys[index].point());
      if (found == raised.end()) continue;
      Item& item = items_[index];
      item.mark.generation = std::max(item.mark.generation, found->second);
      const Delivery& delivery = deliveries_[item.delivery];
      if (item.replaces || delivery.corrects || (item.contradicted > 0 && delivery.replaces))
        item.mark.replaces = found->second;
    }
    return ok;
  }

  // Leaves among the contradicted only those that are refused.
  Result<Fates> weigh_answers(std::uint32_t index) {
    if (!items_[index].overlaps) return Fates();
    const Delivery& delivery = deliveries_[items_[index].delivery];
    TRY(unpack_chunk(delivery.chunk, scratch_));
    // They are decoded again, as those of all items together may be large.
    TRY_ASSIGN(Fates fates, Fates::weigh(std::exchange(answers_[index], {}), scratch_));
    report.replaced += std::erase_if(fates.contradicted, [&](const auto& reading) {
      return replaces_values(on_conflict_) ||
             (delivery.replaces && delivery.replaces->contains(scratch_.times[reading.first]));
    });
    if (on_conflict_ == OnConflict::refuse && !delivery.replaces) fates.spare_corrections(scratch_, tag_);
    return fates;
  }

  Status weigh_earlier_deliveries(std::uint32_t index, Fates& fates) {
    TRY(unpack_chunk(deliveries_[items_[index].delivery].chunk, scratch_));
    fates.duplicate.resize(scratch_.size());
    auto& taken = taken_[keys[index].bytes()];
    for (std::uint32_t reading = 0; reading < scratch_.size(); ++reading) {
      if (!fates.is_stored(reading)) continue;
      const Holder mine{scratch_.values[reading], scratch_.flags[reading]};
      const auto [place, is_new] = taken.try_emplace(scratch_.times[reading], mine);
      if (is_new) continue;
      const Holder& holder = place->second;
      if (!fates.writers.empty() && !fates.duplicate[reading]) fates.writers[reading] = only(tag_);
      fates.duplicate[reading] =
          std::bit_cast<std::uint64_t>(holder.value) == std::bit_cast<std::uint64_t>(mine.value) &&
          holder.flags == mine.flags;
      if (!fates.duplicate[reading]) fates.contradicted[reading] = holder;
    }
    return ok;
  }

  // Reports the readings that are not to be stored, and takes them out of the delivery.
  Status leave_out(Item& item, const Fates& fates) {
    std::string& chunk = deliveries_[item.delivery].chunk;
    TRY(unpack_chunk(chunk, scratch_));
    for (const auto& [reading, holder] : fates.contradicted)
      report.conflicts.push_back({item.delivery, reading, scratch_.times[reading], holder.value, holder.flags});
    Readings kept;
    for (std::uint32_t reading = 0; reading < item.count; ++reading) {
      if (fates.is_stored(reading))
        kept.push_back(scratch_.times[reading], scratch_.values[reading], scratch_.flags[reading]);
    }
    report.corrected += item.count - kept.size() - fates.contradicted.size();
    item.count = static_cast<std::uint32_t>(kept.size());
    chunk = kept.empty() ? std::string() : pack_chunk(kept);
    if (!kept.empty()) item.span = {kept.times.front(), kept.times.back() + 1};
    return ok;
  }

  // Of the readings that are to be stored. A duplicate keeps its earlier writers, whatever their generation.
  std::vector<std::pair<std::uint32_t, Mark>> marks_of(const Item& item, const Fates& fates) const {
    if (tag_ == 0 || fates.writers.empty()) return {};
    std::vector<Mark> marks;
    marks.reserve(item.count);
    for (std::uint32_t reading = 0; reading < item.count; ++reading) {
      if (!fates.is_stored(reading)) continue;
      Mark& mark = marks.emplace_back(item.mark);
      if (fates.duplicate[reading]) mark.writers = joined(mark.writers, fates.writers[reading]);
    }
    return PackedRun::of({}, marks).marks;
  }

  // Duplicates are written again: what one replica holds may not be on a quorum. Empty if there is nothing to write.
  Result<std::string> make_copy(Item& item, Fates fates) {
    const Delivery& delivery = deliveries_[item.delivery];
    const auto duplicates = static_cast<std::size_t>(std::count(fates.duplicate.begin(), fates.duplicate.end(), true));
    PackedRun part{marks_of(item, fates)};
    if (!fates.contradicted.empty() || std::ranges::count(fates.corrected, true) > 0) TRY(leave_out(item, fates));
    report.duplicates += duplicates;
    report.stored += item.count - duplicates;
    DayFacts facts = std::move(fates.removals);
    facts.generation = item.mark.generation;
    if (delivery.replaces) facts.merge({.erases = {{*delivery.replaces, facts.generation}}});
    if (item.count == 0)
      return delivery.replaces ? encode_tagged(Kind::sensor_day, DayCopy{std::move(facts), {}}) : std::string();
    facts.interval = delivery.interval;
    // Only a replace changes the unit of what is stored.
    TimeSpan of_unit = item.span;
    if (on_conflict_ == OnConflict::refuse && !delivery.replaces)
      of_unit.from = std::max(of_unit.from, item.other_unit_until);
    if (!delivery.unit.empty() && of_unit.from < of_unit.to)
      facts.units.push_back({facts.generation, delivery.unit, of_unit, only(tag_)});
    if (part.marks.empty()) part.marks.emplace_back(item.count, item.mark);
    part.chunk = delivery.chunk;
    const std::string bytes = encode(part);
    return encode_tagged(Kind::sensor_day, DayCopy{std::move(facts), {bytes}});
  }

  WrittenDay written_day(std::uint32_t index) const {
    const Item& item = items_[index];
    const Delivery& delivery = deliveries_[item.delivery];
    WrittenDay day{&keys[index], &delivery.series, hull(item.span, delivery.replaces.value_or(item.span))};
    if (item.day_exists && (item.replaces || delivery.replaces))
      day.removes = {delivery.chunk, delivery.replaces, item.replaces, tag_, item.mark.generation};
    return day;
  }

  const std::string& bucket_;
  std::vector<Delivery>& deliveries_;
  OnConflict on_conflict_;
  WriterTag tag_;
  std::vector<Item> items_;
  std::unordered_map<std::uint64_t, std::set<std::string_view>> units_;  // By the point of their day.
  std::unordered_map<std::uint32_t, std::vector<std::string>> answers_;
  std::unordered_map<std::string, std::unordered_map<Nanos, Holder>> taken_;  // By the contested deliveries so far.
  Readings scratch_;
};

Status check_count(const std::vector<Delivery>& deliveries) {
  if (deliveries.size() <= limits::write_deliveries) return ok;
  return error(Errc::too_large, "one write takes at most {} chunks", limits::write_deliveries);
}

}  // namespace

Result<std::vector<std::size_t>> Sensors::divide(const std::string& company, std::vector<Delivery>& deliveries,
                                                 OnConflict on_conflict) {
  TRY(check_count(deliveries));
  SensorWrite whole(company, deliveries, on_conflict);
  TRY(whole.prepare(all_time.from));
  std::unordered_map<std::uint64_t, std::size_t> end_of_day;
  for (std::size_t index = 0; index < deliveries.size(); ++index) end_of_day[whole.keys[index].point()] = index + 1;
  std::vector<std::size_t> ends;
  for (std::size_t index = 0, begin = 0, readings = 0, open_until = 0; index < deliveries.size(); ++index) {
    const std::size_t more = chunk_count(deliveries[index].chunk);
    const bool full = readings + more > limits::shipment_readings || index - begin >= limits::shipment_deliveries;
    if (full && index == open_until) {
      ends.push_back(begin = index);
      readings = 0;
    }
    readings += more;
    open_until = std::max(open_until, end_of_day[whole.keys[index].point()]);
  }
  ends.push_back(deliveries.size());
  return ends;
}

Task<Result<WriteReport>> Sensors::write(const std::string& company, std::vector<Delivery> deliveries,
                                         const Quorums& quorums, OnConflict on_conflict, StepLog* log) {
  CO_TRY(check_sensor_name("company", company));
  CO_TRY(check_count(deliveries));
  // What a shorter retention has hidden moves too, as it may be shown again.
  const Nanos kept_from = on_conflict == OnConflict::move ? all_time.from : Companies(coordinator_).kept_from(company);
  const Quorums asking = quorums_to_ask(quorums);
  Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
  const std::string bucket = coordinator_.topology()->document().company_bucket(company);
  ChangeList changes(Key::bucket_prefix(sensors_type, bucket));
  SensorWrite batch(bucket, deliveries, on_conflict, log == nullptr ? 0 : log->tag());
  CO_TRY(
      co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&] { return batch.prepare(kept_from); }));
  if (!batch.keys.empty()) {
    const std::function<void(std::uint32_t, ReadResult)> hear = std::bind_front(&SensorWrite::hear, &batch);
    CO_TRY(co_await ask_quorum(coordinator_, batch.keys, batch.questions, asking, hear));
    batch.questions = {};
    const Generation of_new_days = coordinator_.topology()->document().generation;
    CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                            [&] { return batch.settle(of_new_days, changes); }));
  }
  if (!takes_raced_readings(on_conflict) && has_quota(coordinator_, changes.bucket())) {
    const std::uint64_t added = batch.report.stored - std::min(batch.report.stored, batch.report.replaced);
    Growth growth{.bytes = added * limits::reading_usage_bytes};
    for (const Key& day : batch.keys) growth.series.push_back(series_hash(day));
    CO_TRY(co_await admit_growth(coordinator_, changes.bucket(), std::move(growth)));
  }
  if (log != nullptr) {
    ChangeList* const corrections = on_conflict == OnConflict::correct ? &changes : nullptr;
    CO_TRY(co_await keep_write(coordinator_, batch.written, batch.report, asking, *log, corrections));
    if (log->dry_run()) co_return std::move(batch.report);
  }
  const Write write{quorums};
  if (changes.size() > 0) CO_TRY(co_await replicate(coordinator_, changes, write, attempts));
  counters::readings_stored.add(batch.report.stored);
  co_return std::move(batch.report);
}

}  // namespace dendro
