// Sensors::write. It asks a quorum what they hold at the instants of each delivery, and has what a WritePlan makes of
// that merged. Replicas never refuse a merge, so two writes that race may both be stored at one instant. A write that
// has missed a fence is made again: see day_fence.h.
#include "base/counters.h"
#include "base/limits_input.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/write_plan.h"
#include "coordinator/usage/quotas.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

constexpr int write_tries_max = 16;

Status check_count(const std::vector<Delivery>& deliveries) {
  if (deliveries.size() <= limits::write_deliveries) return ok;
  return error(Errc::too_large, "one write takes at most {} chunks", limits::write_deliveries);
}

// What a try has found, as the caller is to see it: the readings that the try before has stored are no duplicates.
WriteReport following(const WriteReport& earlier, WriteReport later) {
  const std::uint64_t taken = later.stored + later.duplicates;
  later.duplicates = std::min(later.duplicates, earlier.duplicates);
  later.stored = taken - later.duplicates;
  later.replaced = std::min(earlier.replaced, later.stored);
  return later;
}

class SensorWrite {
 public:
  SensorWrite(Coordinator& coordinator, const std::string& company, const Quorums& quorums, OnConflict on_conflict,
              StepLog* log)
      : coordinator_(coordinator),
        bucket_(coordinator.topology()->document().company_bucket(company)),
        // What a shorter retention has hidden moves too, as it may be shown again.
        kept_from_(on_conflict == OnConflict::move ? all_time.from : Companies(coordinator).kept_from(company)),
        quorums_(quorums),
        asking_(quorums_to_ask(quorums)),
        on_conflict_(on_conflict),
        log_(log) {}

  Task<Result<WriteReport>> run(const std::vector<Delivery>& deliveries) {
    CO_TRY_ASSIGN(bool done, co_await try_once(deliveries, true));
    for (int tries = 1; !done; ++tries) {
      if (tries == write_tries_max) co_return error(Errc::unknown, "the same days are being erased over and over");
      const Result<bool> again = co_await try_once(deliveries, false);
      if (!again) co_return Error{Errc::unknown, again.error().message};
      done = *again;
    }
    if (!dry_run()) counters::readings_stored.add(report_.stored);
    co_return std::move(report_);
  }

 private:
  bool dry_run() const { return log_ != nullptr && log_->dry_run(); }

  // False if it may have missed a fence.
  Task<Result<bool>> try_once(const std::vector<Delivery>& deliveries, bool is_first) {
    Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
    const WriterTag tag = log_ == nullptr ? 0 : log_->tag();
    WritePlan plan(bucket_, deliveries, {on_conflict_, tag, is_first, coordinator_.topology()->document().level});
    ChangeList changes(Key::bucket_prefix(sensors_type, bucket_));
    CO_TRY(co_await make_plan(plan, changes));
    const bool repeats = note_generations(plan) && plan.report.stored == 0;
    const std::uint64_t counted = report_.stored;
    report_ = is_first ? std::move(plan.report) : following(report_, std::move(plan.report));
    const std::uint64_t stored = report_.stored - std::min(report_.stored, counted);
    const std::uint64_t changed = is_first ? std::min(stored, report_.replaced) : 0;
    if (is_first) CO_TRY(co_await admit(plan, changes.bucket(), stored - changed));
    if (!dry_run()) CO_TRY(co_await raise_fences(coordinator_, plan.fences, quorums_));
    if (log_ != nullptr) {
      const Effect effect{.added = stored - changed, .changed = changed};
      CO_TRY(co_await keep_write(coordinator_, plan.written, effect, asking_, *log_, changes));
    }
    if (dry_run() || changes.size() == 0) co_return true;
    const Write write{quorums_};
    CO_TRY_ASSIGN(const auto remarks, co_await replicate(coordinator_, changes, write, attempts));
    // A fence that was on no quorum after the try before had been stored will find its readings.
    co_return remarks.empty() || repeats;
  }

  // True if they are those of the try before.
  bool note_generations(const WritePlan& plan) {
    std::vector<std::pair<std::uint64_t, Generation>> used;
    used.reserve(plan.written.size());
    for (const WrittenDay& day : plan.written) used.emplace_back(day.key->point(), day.generation);
    return std::exchange(generations_, used) == used;
  }

  Task<Status> make_plan(WritePlan& plan, ChangeList& changes) {
    CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                            [&] { return plan.prepare(kept_from_); }));
    if (plan.keys.empty()) co_return ok;
    const std::function<void(std::uint32_t, ReadResult)> hear = std::bind_front(&WritePlan::hear, &plan);
    CO_TRY(co_await ask_quorum(coordinator_, plan.keys, plan.questions, asking_, hear));
    plan.questions = {};
    const Generation of_new_days = coordinator_.topology()->document().generation;
    co_return co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                               [&] { return plan.settle(of_new_days, changes); });
  }

  Task<Status> admit(const WritePlan& plan, const std::string& bucket, std::uint64_t added) {
    if (takes_raced_readings(on_conflict_) || !has_quota(coordinator_, bucket)) co_return ok;
    Growth growth{.bytes = added * limits::reading_usage_bytes};
    for (const Key& day : plan.keys) growth.series.push_back(series_hash(day));
    co_return co_await admit_growth(coordinator_, bucket, std::move(growth));
  }

  Coordinator& coordinator_;
  std::string bucket_;
  Nanos kept_from_;
  const Quorums& quorums_;
  Quorums asking_;
  OnConflict on_conflict_;
  StepLog* log_;
  WriteReport report_;
  std::vector<std::pair<std::uint64_t, Generation>> generations_;  // Of the last try, with the points of their days.
};

}  // namespace

Result<std::vector<std::size_t>> Sensors::divide(const std::string& company, const std::vector<Delivery>& deliveries,
                                                 OnConflict on_conflict) {
  TRY(check_count(deliveries));
  WritePlan whole(company, deliveries, {on_conflict});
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
  const auto has_long_serial = [](const Delivery& each) {
    return each.series.serial.size() > limits::sensor_name_bytes;
  };
  if (std::ranges::any_of(deliveries, has_long_serial))
    CO_TRY(require_level(coordinator_.topology()->document(), 2, "a serial of over 255 bytes"));
  SensorWrite write(coordinator_, company, quorums, on_conflict, log);
  co_return co_await write.run(deliveries);
}

}  // namespace dendro
