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
#include "coordinator/sensors/sensors.h"
#include "coordinator/usage/quotas.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/day_overlap.h"

namespace dendro {
namespace {

// A reading that holds an instant against the one that was delivered.
struct Holder {
  double value = 0;
  std::uint32_t flags = 0;
};

// What becomes of each reading of one delivery. Empty while all are new.
struct Fates {
  std::vector<bool> duplicate;
  std::map<std::uint32_t, Holder> contradicted;
};

Status check_delivery(const Delivery& delivery, OnConflict on_conflict, Readings& readings) {
  TRY(check_sensor_name("serial", delivery.series.serial));
  TRY(check_sensor_name("channel", delivery.series.channel));
  if (!delivery.unit.empty()) TRY(check_sensor_name("unit", delivery.unit));
  if (delivery.interval < 0) return error(Errc::invalid, "the interval is negative");
  TRY(unpack_chunk(delivery.chunk, readings));
  if (!increase(readings.times) && on_conflict != OnConflict::restore)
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
  SensorWrite(const std::string& company, std::vector<Delivery>& deliveries, OnConflict on_conflict)
      : company_(company), deliveries_(deliveries), on_conflict_(on_conflict) {}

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
      items_.push_back({.delivery = index, .span = span, .count = static_cast<std::uint32_t>(readings.size())});
      keys.push_back(header_key(company_, delivery.series, day_of(span.from)));
      TRY(count_unit(delivery, keys.back()));
      questions.push_back(encode_tagged(DayQuestion::overlap, OverlapQuestion{span, delivery.chunk}));
    }
    return ok;
  }

  void hear(std::uint32_t item, ReadResult answer) {
    items_[item].day_exists = items_[item].day_exists || answer.digest != 0;
    if (!answer.bytes.empty()) answers_[item].push_back(std::move(answer.bytes));
  }

  // Decides each reading's fate, and adds what is to be written to `changes`.
  Status settle(Generation of_new_days, ChangeList& changes) {
    mark_contested();
    TRY(learn_generations(of_new_days));
    for (std::uint32_t item = 0; item < items_.size(); ++item) {
      Fates fates;
      DayFacts facts;
      TRY(weigh_answers(item, facts, fates));
      if (on_conflict_ != OnConflict::refuse) {
        report.replaced += fates.contradicted.size();
        fates.contradicted.clear();
      }
      if (items_[item].contested && on_conflict_ != OnConflict::restore) TRY(weigh_earlier_deliveries(item, fates));
      TRY_ASSIGN(const std::string copy, make_copy(items_[item], std::move(facts), fates));
      if (!copy.empty()) changes.add(keys[item], copy);
    }
    return ok;
  }

  std::vector<Key> keys;
  std::vector<std::string> questions;
  WriteReport report;

 private:
  // A delivery that is to be written.
  struct Item {
    std::uint32_t delivery = 0;
    TimeSpan span;
    std::uint32_t count = 0;
    Mark mark;
    bool day_exists = false;
    bool overlaps = false;   // Some replica holds readings or erases in its span.
    bool replaces = false;   // It is to remove stored readings that contradict it.
    bool contested = false;  // Its span overlaps another's of the same day.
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
      bool contradicted = false;
      if (const auto answers = answers_.find(index); answers != answers_.end()) {
        for (const std::string& answer : answers->second) {
          TRY_ASSIGN(const Overlap overlap, decode<Overlap>(answer, "answer of a replica"));
          item.mark.generation = std::max(item.mark.generation, overlap.generation);
          contradicted = contradicted || !overlap.others.empty();
          item.overlaps = item.overlaps || !overlap.erases.empty() || !overlap.same.empty() || contradicted;
        }
      }
      item.replaces = contradicted && on_conflict_ != OnConflict::refuse;
      if (!item.replaces && !deliveries_[item.delivery].replaces) continue;
      Generation& generation = raised[keys[index].point()];
      generation = std::max(generation, item.mark.generation + 1);
    }
    for (std::uint32_t index = 0; index < items_.size(); ++index) {
      const auto found = raised.find(keys[index].point());
      if (found == raised.end()) continue;
      Item& item = items_[index];
      item.mark.generation = std::max(item.mark.generation, found->second);
      if (item.replaces) item.mark.replaces = found->second;
    }
    return ok;
  }

  // A replica that missed an erase or a replacement still reports what that removed.
  Status weigh_answers(std::uint32_t index, DayFacts& facts, Fates& fates) {
    const Item& item = items_[index];
    if (!item.overlaps) return ok;
    std::vector<Overlap> overlaps;  // Decoded again, as those of all items together may be large.
    for (const std::string& answer : std::exchange(answers_[index], {})) {
      TRY_ASSIGN(overlaps.emplace_back(), decode<Overlap>(answer, "answer of a replica"));
    }
    std::vector<Generation> removed_below(item.count);
    const auto for_each_held = [&](auto visit) {
      for (const Overlap& overlap : overlaps) {
        for (const Overlap::Same& same : overlap.same) {
          for (std::uint32_t i = same.begin; i < std::min(same.end, item.count); ++i) visit(i, same.mark, nullptr);
        }
        for (const Overlap::Other& other : overlap.others) {
          if (other.index < item.count) visit(other.index, other.mark, &other);
        }
      }
    };
    for (const Overlap& overlap : overlaps) facts.merge({.erases = overlap.erases});
    if (!facts.erases.empty()) {
      TRY(unpack_chunk(deliveries_[item.delivery].chunk, scratch_));
      std::ranges::transform(scratch_.times, removed_below.begin(),
                             [&](Nanos time) { return facts.erased_below(time); });
    }
    for_each_held([&](std::uint32_t i, Mark mark, const Overlap::Other* /*other*/) {
      removed_below[i] = std::max(removed_below[i], mark.replaces);
    });
    fates.duplicate.resize(item.count);
    for_each_held([&](std::uint32_t i, Mark mark, const Overlap::Other* other) {
      if (mark.generation < removed_below[i]) return;
      if (other == nullptr) {
        fates.duplicate[i] = true;
      } else {
        fates.contradicted[i] = {other->value, other->flags};
      }
    });
    std::erase_if(fates.contradicted, [&](const auto& reading) { return fates.duplicate[reading.first]; });
    if (const auto& erased = deliveries_[item.delivery].replaces; erased && !fates.contradicted.empty()) {
      TRY(unpack_chunk(deliveries_[item.delivery].chunk, scratch_));
      report.replaced += std::erase_if(
          fates.contradicted, [&](const auto& reading) { return erased->contains(scratch_.times[reading.first]); });
    }
    return ok;
  }

  Status weigh_earlier_deliveries(std::uint32_t index, Fates& fates) {
    TRY(unpack_chunk(deliveries_[items_[index].delivery].chunk, scratch_));
    fates.duplicate.resize(scratch_.size());
    auto& taken = taken_[keys[index].bytes()];
    for (std::uint32_t reading = 0; reading < scratch_.size(); ++reading) {
      if (fates.contradicted.contains(reading)) continue;
      const Holder mine{scratch_.values[reading], scratch_.flags[reading]};
      const auto [place, is_new] = taken.try_emplace(scratch_.times[reading], mine);
      if (is_new) continue;
      const Holder& holder = place->second;
      fates.duplicate[reading] =
          std::bit_cast<std::uint64_t>(holder.value) == std::bit_cast<std::uint64_t>(mine.value) &&
          holder.flags == mine.flags;
      if (!fates.duplicate[reading]) fates.contradicted[reading] = holder;
    }
    return ok;
  }

  // Reports the readings that are refused, and takes them out of the delivery.
  Status refuse(Item& item, const std::map<std::uint32_t, Holder>& contradicted) {
    std::string& chunk = deliveries_[item.delivery].chunk;
    TRY(unpack_chunk(chunk, scratch_));
    Readings kept;
    for (std::uint32_t reading = 0; reading < item.count; ++reading) {
      if (const auto holder = contradicted.find(reading); holder != contradicted.end()) {
        report.conflicts.push_back(
            {item.delivery, reading, scratch_.times[reading], holder->second.value, holder->second.flags});
      } else {
        kept.push_back(scratch_.times[reading], scratch_.values[reading], scratch_.flags[reading]);
      }
    }
    item.count = static_cast<std::uint32_t>(kept.size());
    if (kept.empty()) return ok;
    chunk = pack_chunk(kept);
    item.span = {kept.times.front(), kept.times.back() + 1};
    return ok;
  }

  // Duplicates are written again: what one replica holds may not be on a quorum. Empty if there is nothing to write.
  Result<std::string> make_copy(Item item, DayFacts facts, const Fates& fates) {
    const Delivery& delivery = deliveries_[item.delivery];
    const auto duplicates = static_cast<std::size_t>(std::count(fates.duplicate.begin(), fates.duplicate.end(), true));
    if (!fates.contradicted.empty()) TRY(refuse(item, fates.contradicted));
    report.duplicates += duplicates;
    report.stored += item.count - duplicates;
    facts.generation = item.mark.generation;
    if (delivery.replaces) facts.merge({.erases = {{*delivery.replaces, facts.generation}}});
    if (item.count == 0)
      return delivery.replaces ? encode_tagged(Kind::sensor_day, DayCopy{std::move(facts), {}}) : std::string();
    facts.interval = delivery.interval;
    if (!delivery.unit.empty()) facts.units.push_back({facts.generation, delivery.unit, item.span});
    const std::string part = encode(PackedRun{{{item.count, item.mark}}, delivery.chunk});
    return encode_tagged(Kind::sensor_day, DayCopy{std::move(facts), {part}});
  }

  const std::string& company_;
  std::vector<Delivery>& deliveries_;
  OnConflict on_conflict_;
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
                                         const Quorums& quorums, OnConflict on_conflict) {
  CO_TRY(check_sensor_name("company", company));
  CO_TRY(check_count(deliveries));
  const Nanos kept_from = Companies(coordinator_).kept_from(company);
  const Quorums asking = quorums_to_ask(quorums);
  Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
  ChangeList changes(Key::bucket_prefix(sensors_type, company));
  SensorWrite batch(company, deliveries, on_conflict);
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
  if (on_conflict != OnConflict::restore && has_quota(coordinator_, changes.bucket())) {
    const std::uint64_t added = batch.report.stored - std::min(batch.report.stored, batch.report.replaced);
    Growth growth{.bytes = added * limits::reading_usage_bytes};
    for (const Key& day : batch.keys) growth.series.push_back(series_hash(day));
    CO_TRY(co_await admit_growth(coordinator_, changes.bucket(), std::move(growth)));
  }
  const Write write{quorums};
  if (changes.size() > 0) CO_TRY(co_await replicate(coordinator_, changes, write, attempts));
  counters::readings_stored.add(batch.report.stored);
  co_return std::move(batch.report);
}

}  // namespace dendro
