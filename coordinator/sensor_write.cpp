// Sensors::write and Sensors::erase.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/scan.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors.h"
#include "storage/sensor/chunk.h"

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
  std::map<std::uint32_t, Holder> refused;
};

Status check_delivery(const Delivery& delivery, Readings& readings) {
  TRY(check_sensor_name("serial", delivery.series.serial));
  TRY(check_sensor_name("channel", delivery.series.channel));
  if (!delivery.unit.empty()) TRY(check_sensor_name("unit", delivery.unit));
  if (delivery.interval < 0) return error(Errc::invalid, "the interval is negative");
  TRY(unpack_chunk(delivery.chunk, readings));
  bool ordered = true;
  bool finite = std::isfinite(readings.values.front());
  for (std::size_t i = 1; i < readings.size(); ++i) {
    ordered &= readings.times[i - 1] < readings.times[i];
    finite &= std::isfinite(readings.values[i]);
  }
  if (!ordered) return error(Errc::invalid, "an instant occurs twice in the chunk");
  if (!finite) return error(Errc::invalid, "a value in the chunk is not a finite number");
  return ok;
}

// One call of Sensors::write, between its steps. prepare() and settle() compute, and run on a worker.
class SensorWrite {
 public:
  SensorWrite(const std::string& company, std::vector<Delivery> deliveries)
      : company_(company), deliveries_(std::move(deliveries)) {}

  Status prepare() {
    thread_local Readings readings;
    std::size_t total = 0;
    for (const Delivery& delivery : deliveries_) {
      if (const Status checked = check_delivery(delivery, readings); !checked) {
        return error(Errc::invalid, "chunk {}: {}", keys.size() + 1, checked.error().message);
      }
      total += readings.size();
      if (total > limits::write_readings) {
        return error(Errc::too_large, "one write takes at most {} readings", limits::write_readings);
      }
      const TimeSpan span{readings.times.front(), readings.times.back() + 1};
      shapes_.push_back({span, static_cast<std::uint32_t>(readings.size())});
      keys.push_back(header_key(company_, delivery.series, day_of(span.from)));
      questions.push_back(encode_tagged(DayQuestion::overlap, OverlapQuestion{span, delivery.chunk}));
    }
    return ok;
  }

  void hear(std::uint32_t delivery, std::string answer) {
    if (!answer.empty()) answers_[delivery].push_back(std::move(answer));
  }

  // Decides each reading's fate, and leaves in `keys` and `copies` what is to be written.
  Status settle() {
    const std::vector<bool> contested = find_contested();
    std::vector<Key> written;
    for (std::uint32_t index = 0; index < deliveries_.size(); ++index) {
      DayFacts facts;
      Fates fates;
      TRY(weigh_answers(index, facts, fates));
      if (contested[index]) TRY(weigh_earlier_deliveries(index, fates));
      TRY_ASSIGN(std::string copy, make_copy(index, std::move(facts), fates));
      if (copy.empty()) continue;
      copies.push_back(std::move(copy));
      written.push_back(std::move(keys[index]));
    }
    keys = std::move(written);
    return ok;
  }

  std::vector<Key> keys;
  std::vector<std::string> questions;
  std::vector<std::string> copies;
  WriteReport report;

 private:
  struct Shape {
    TimeSpan span;
    std::uint32_t count = 0;
  };

  // Marks the deliveries whose spans overlap another's of the same day.
  std::vector<bool> find_contested() const {
    std::vector<std::uint32_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::less{},
                      [&](std::uint32_t i) { return std::pair(keys[i].point(), shapes_[i].span.from); });
    std::vector<bool> contested(keys.size());
    for (std::size_t i = 1, furthest = order.front(); i < order.size(); ++i) {
      const std::uint32_t next = order[i];
      const bool same_day = keys[next].point() == keys[furthest].point();
      if (same_day && shapes_[next].span.from < shapes_[furthest].span.to) contested[next] = contested[furthest] = true;
      if (!same_day || shapes_[next].span.to > shapes_[furthest].span.to) furthest = next;
    }
    return contested;
  }

  Status weigh_answers(std::uint32_t index, DayFacts& facts, Fates& fates) {
    const auto answers = answers_.find(index);
    if (answers == answers_.end()) return ok;
    std::vector<Overlap> overlaps;
    for (const std::string& answer : answers->second) {
      TRY_ASSIGN(overlaps.emplace_back(), decode<Overlap>(answer, "answer of a replica"));
      facts.merge({overlaps.back().generation, 0, overlaps.back().erases, {}});
    }
    // A replica that missed an erase still reports what it removed.
    if (!facts.erases.empty()) TRY(unpack_chunk(deliveries_[index].chunk, scratch_));
    const auto stands = [&](std::uint32_t reading, Generation generation) {
      return facts.erases.empty() || generation >= facts.erased_below(scratch_.times[reading]);
    };
    const std::uint32_t count = shapes_[index].count;
    fates.duplicate.resize(count);
    for (const Overlap& overlap : overlaps) {
      for (const Overlap::Same& same : overlap.same) {
        for (std::uint32_t reading = same.begin; reading < std::min(same.end, count); ++reading) {
          if (stands(reading, same.generation)) fates.duplicate[reading] = true;
        }
      }
      for (const Overlap::Other& other : overlap.others) {
        if (other.index < count && stands(other.index, other.generation))
          fates.refused[other.index] = {other.value, other.flags};
      }
    }
    std::erase_if(fates.refused, [&](const auto& refused) { return fates.duplicate[refused.first]; });
    return ok;
  }

  Status weigh_earlier_deliveries(std::uint32_t index, Fates& fates) {
    TRY(unpack_chunk(deliveries_[index].chunk, scratch_));
    fates.duplicate.resize(scratch_.size());
    auto& taken = taken_[keys[index].bytes()];
    for (std::uint32_t reading = 0; reading < scratch_.size(); ++reading) {
      if (fates.duplicate[reading] || fates.refused.contains(reading)) continue;
      const Holder mine{scratch_.values[reading], scratch_.flags[reading]};
      const auto [place, is_new] = taken.try_emplace(scratch_.times[reading], mine);
      if (is_new) continue;
      const Holder& holder = place->second;
      if (std::bit_cast<std::uint64_t>(holder.value) == std::bit_cast<std::uint64_t>(mine.value) &&
          holder.flags == mine.flags) {
        fates.duplicate[reading] = true;
      } else {
        fates.refused[reading] = holder;
      }
    }
    return ok;
  }

  // Duplicates are written again: what one replica holds may not be on a quorum. Empty if every reading is refused.
  Result<std::string> make_copy(std::uint32_t index, DayFacts facts, const Fates& fates) {
    Delivery& delivery = deliveries_[index];
    Shape shape = shapes_[index];
    const auto duplicates = static_cast<std::size_t>(std::count(fates.duplicate.begin(), fates.duplicate.end(), true));
    report.duplicates += duplicates;
    report.stored += shape.count - duplicates - fates.refused.size();
    if (!fates.refused.empty()) {
      TRY(unpack_chunk(delivery.chunk, scratch_));
      Readings kept;
      for (std::uint32_t reading = 0; reading < shape.count; ++reading) {
        if (const auto refused = fates.refused.find(reading); refused != fates.refused.end()) {
          report.conflicts.push_back(
              {index, reading, scratch_.times[reading], refused->second.value, refused->second.flags});
        } else {
          kept.push_back(scratch_.times[reading], scratch_.values[reading], scratch_.flags[reading]);
        }
      }
      if (kept.empty()) return std::string();
      delivery.chunk = pack_chunk(kept);
      shape = {{kept.times.front(), kept.times.back() + 1}, static_cast<std::uint32_t>(kept.size())};
    }
    facts.interval = delivery.interval;
    if (!delivery.unit.empty()) facts.units.push_back({facts.generation, delivery.unit, shape.span});
    const std::string part = encode(PackedRun{{{shape.count, facts.generation}}, delivery.chunk});
    return encode_tagged(Kind::sensor_day, DayCopy{std::move(facts), {part}});
  }

  const std::string& company_;
  std::vector<Delivery> deliveries_;
  std::vector<Shape> shapes_;
  std::unordered_map<std::uint32_t, std::vector<std::string>> answers_;
  std::unordered_map<std::string, std::unordered_map<Nanos, Holder>> taken_;  // By the contested deliveries so far.
  Readings scratch_;
};

// A writer who settles for one replica does not want to wait for two to be asked first.
Quorums quorums_to_ask(Quorums quorums) {
  if (!quorums.r && (quorums.w == Quorum{0} || quorums.w == Quorum{1})) quorums.r = Quorum{1};
  return quorums;
}

}  // namespace

Task<Result<WriteReport>> Sensors::write(const std::string& company, std::vector<Delivery> deliveries,
                                         const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  if (deliveries.empty()) co_return WriteReport();
  if (deliveries.size() > limits::write_deliveries) {
    co_return error(Errc::too_large, "one write takes at most {} chunks", limits::write_deliveries);
  }
  SensorWrite batch(company, std::move(deliveries));
  CO_TRY(co_await offload(shard_.loop, shard_.workers, Pool::bulk, [&] { return batch.prepare(); }));
  const Quorums asking = quorums_to_ask(quorums);
  const std::function<void(std::uint32_t, std::string)> hear = std::bind_front(&SensorWrite::hear, &batch);
  CO_TRY(co_await ask_quorum(shard_, batch.keys, batch.questions, asking, hear));
  batch.questions = {};
  CO_TRY(co_await offload(shard_.loop, shard_.workers, Pool::bulk, [&] { return batch.settle(); }));
  if (!batch.keys.empty()) {
    const Write write{batch.keys, quorums};
    Attempts attempts(shard_);
    CO_TRY(co_await replicate(shard_, write, batch.copies, attempts));
  }
  co_return std::move(batch.report);
}

Task<Status> Sensors::erase(const std::string& company, const SeriesName& series, TimeSpan span,
                            const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  span = {std::max(span.from, all_time.from), std::min(span.to, all_time.to)};
  if (span.from >= span.to) co_return ok;
  const SeriesFilter filter{{series.serial}, {series.channel}};
  Scan scan(shard_, {{std::string(sensors_type), company},
                     encode_day_sieve(company, filter, span),
                     ask(DayQuestion::extent),
                     quorums_to_ask(quorums)});
  for (bool begun = false;; begun = true) {
    Attempts attempts(shard_);
    if (begun) attempts.mark_written();
    const auto days = co_await scan.next();
    if (!days) co_return attempts.verdict(days.error());
    if (days->empty()) co_return ok;

    std::vector<Key> keys;
    std::vector<std::string> copies;
    for (const Found& day : *days) {
      CO_TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
      const auto key = parse_sensor_key(company, day.name);
      if (!key || key->series != series) continue;  // A "*" in a name matches other series too.
      const Erase erase{{std::max(span.from, key->span.from), std::min(span.to, key->span.to)}, extent.generation + 1};
      keys.push_back(header_key(company, series, key->day));
      copies.push_back(encode_tagged(Kind::sensor_day, DayCopy{{erase.generation, 0, {erase}, {}}, {}}));
    }
    const Write write{keys, quorums, true};
    if (!keys.empty()) CO_TRY(co_await replicate(shard_, write, copies, attempts));
  }
}

}  // namespace dendro
