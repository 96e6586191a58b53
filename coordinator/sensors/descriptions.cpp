#include "coordinator/sensors/descriptions.h"

#include "base/bounded.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/marks.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"
#include "storage/sensor/line_name.h"

namespace dendro {
namespace {

constexpr std::size_t descriptions_at_once = 512;

Result<DescribedSeries> described_in(const Record& record) {
  if (!record.exists()) return DescribedSeries();
  return decode<DescribedSeries>(record.value(first_field), "description of a series");
}

// Of two records with one stamp, that of the later reading counts.
Record record_describing(const DescribedSeries& described, std::int64_t stamp) {
  std::string rank;
  append_big_endian(rank, static_cast<std::uint64_t>(described.description.time) ^ (std::uint64_t{1} << 63U));
  Record record;
  record.add({first_field, {}, stamp, record.keep(std::move(rank)), record.keep(encode(described))});
  record.add({written_field, {}, stamp, {}, record.keep(integer_value(0))});
  record.first = stamp;
  record.horizon = end_of_time;
  record.settle();
  return record;
}

bool advances(const Description& from, const Description& to) {
  return !from.line_name.empty() && measurement_in(from.line_name) == measurement_in(to.line_name) &&
         from.time < to.time;
}

}  // namespace

std::string Descriptions::name_of(const SeriesName& series) { return series_prefix({}, series); }

std::vector<Key> Descriptions::keys_of(std::span<const SeriesName> series) const {
  std::vector<Key> keys;
  keys.reserve(series.size());
  for (const SeriesName& each : series) keys.push_back(*Key::make(descriptions_type, bucket_, name_of(each)));
  return keys;
}

Task<Result<std::vector<Description>>> Descriptions::read(std::span<const SeriesName> series) const {
  std::vector<Description> found;
  const Inquiry whole{.ask = Ask::extract};
  const Quorums asking = quorums_to_ask(quorums_);
  while (found.size() < series.size() && coordinator_.topology()->document().level >= 2) {
    const auto rest = series.subspan(found.size());
    const std::vector<Key> keys = keys_of(rest.first(std::min(rest.size(), descriptions_at_once)));
    CO_TRY_ASSIGN(const auto copies, co_await read_agreed(coordinator_, keys, whole, asking));
    for (const ReadResult& copy : copies) {
      CO_TRY_ASSIGN(const Record record, record_of_copy(copy.bytes));
      CO_TRY_ASSIGN(DescribedSeries held, described_in(record));
      found.push_back(std::move(held.description));
    }
  }
  found.resize(series.size());
  co_return found;
}

Task<Result<bool>> Descriptions::has_any() const {
  if (coordinator_.topology()->document().level < 2) co_return false;
  const BucketId bucket{std::string(descriptions_type), bucket_};
  Scan scan(coordinator_, {.bucket = bucket, .quorums = quorums_, .page_entries = 1, .ask = Ask::live});
  CO_TRY_ASSIGN(const auto first, co_await scan.next());
  co_return !first.empty();
}

Task<Result<std::vector<DescribedSeries>>> Descriptions::next() {
  const BucketId bucket{std::string(descriptions_type), bucket_};
  if (!scan_) scan_.emplace(coordinator_, ScanSpec{.bucket = bucket, .quorums = quorums_, .ask = Ask::extract});
  std::vector<DescribedSeries> page;
  while (page.empty() && coordinator_.topology()->document().level >= 2) {
    CO_TRY_ASSIGN(const auto copies, co_await scan_->next());
    if (copies.empty()) break;
    for (const Found& copy : copies) {
      CO_TRY_ASSIGN(const Record record, record_of_copy(copy.bytes));
      CO_TRY_ASSIGN(DescribedSeries held, described_in(record));
      if (record.exists()) page.push_back(std::move(held));
    }
  }
  co_return page;
}

bool Descriptions::writes(const StepLog* log) const {
  return coordinator_.topology()->document().level >= 2 && (log == nullptr || !log->dry_run());
}

Task<Status> Descriptions::keep_step(const std::vector<DescriptionChange>& made, StepLog* log) const {
  if (log == nullptr || made.empty()) co_return ok;
  const BucketId company{std::string(sensors_type), bucket_};
  co_return co_await log->keep(company, encode_tagged(CompanyStep::descriptions, made), Effect());
}

Task<Status> Descriptions::claim_one(DescribedSeries& claim) const {
  const Key key = keys_of(std::span(&claim.series, 1)).front();
  const Write write{quorums_};
  // The stamp is after the erasure of any earlier description, even if a clock that ran ahead had stamped that.
  for (std::int64_t stamp = coordinator_.time();;) {
    const auto encoded = [&](bool /*repeated*/) {
      return encode_tagged(Kind::record,
                           RecordUpdate{.record = record_describing(claim, stamp).encode(), .only_new = true});
    };
    const OrderedChange change{.encode = encoded, .contested = true};
    Attempts attempts(coordinator_);
    CO_TRY_ASSIGN(const Ordered ordered, co_await order_and_replicate(coordinator_, key, write, change, attempts));
    CO_TRY_ASSIGN(const Record record, record_of_copy(ordered.copy));
    if (record.exists() || record.latest() < stamp) {
      CO_TRY_ASSIGN(DescribedSeries standing, described_in(record));
      claim.description = std::move(standing.description);
      co_return ok;
    }
    stamp = record.latest() + 1;
  }
}

Task<Status> Descriptions::claim(std::vector<DescribedSeries>& claims, StepLog* log) const {
  if (!writes(log)) co_return ok;
  const auto claim_each = [this](DescribedSeries& one) { return claim_one(one); };
  for (std::span<DescribedSeries> rest = claims; !rest.empty();) {
    std::span<DescribedSeries> some = rest.first(std::min(rest.size(), descriptions_at_once));
    std::vector<DescriptionChange> made;
    for (const auto& [series, description] : some) made.push_back({series, {}, description});
    CO_TRY(co_await keep_step(made, log));
    CO_TRY(co_await run_bounded(coordinator_.scope, some, descriptions_at_once, claim_each));
    rest = rest.subspan(some.size());
  }
  co_return ok;
}

Task<Result<bool>> Descriptions::change_some(std::span<DescriptionChange> changes, StepLog* log) const {
  std::vector<SeriesName> series;
  for (const DescriptionChange& change : changes) series.push_back(change.series);
  const std::vector<Key> keys = keys_of(series);
  const Inquiry whole{.ask = Ask::extract};
  const Quorums asking = quorums_to_ask(quorums_);
  Attempts attempts(coordinator_);
  CO_TRY_ASSIGN(const auto copies, co_await read_agreed(coordinator_, keys, whole, asking));
  ChangeList written(Key::bucket_prefix(descriptions_type, bucket_));
  std::vector<Key> removed;
  std::vector<DescriptionChange> made;
  bool went_back = false;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [name, before, after] = changes[i];
    CO_TRY_ASSIGN(const Record record, record_of_copy(copies[i].bytes));
    CO_TRY_ASSIGN(DescribedSeries held, described_in(record));
    // An earlier try may have left the change on one replica.
    const bool is_repeat = held.description == after;
    const bool is_advance = advances(before, after) && (is_repeat || advances(held.description, after));
    if (held.description != before && !is_repeat && !is_advance) continue;
    went_back = went_back || (!is_advance && !before.line_name.empty());
    if (after.line_name.empty()) {
      removed.push_back(keys[i]);
    } else {
      const std::int64_t stamp =
          is_advance ? record.time_of(first_field) : std::max(coordinator_.time(), record.latest() + 1);
      written.add(keys[i], copy_of(record_describing({name, after}, stamp)));
    }
    if (!is_repeat) made.push_back({name, std::move(held.description), after});
  }
  CO_TRY(co_await keep_step(made, log));
  const Write write{quorums_};
  if (written.size() > 0) CO_TRY(co_await replicate(coordinator_, written, write, attempts));
  if (!removed.empty()) CO_TRY(co_await erase_values(coordinator_, removed, quorums_));
  co_return went_back;
}

Task<Status> Descriptions::change(std::vector<DescriptionChange> changes, StepLog* log) const {
  if (!writes(log)) co_return ok;
  bool went_back = false;
  for (std::span<DescriptionChange> rest = changes; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), descriptions_at_once);
    CO_TRY_ASSIGN(const bool some_did, co_await change_some(rest.first(count), log));
    went_back = went_back || some_did;
    rest = rest.subspan(count);
  }
  // Without a majority to tell, the nodes forget what they know within minutes.
  if (went_back && log != nullptr) static_cast<void>(co_await announce_change(coordinator_, bucket_));
  co_return ok;
}

}  // namespace dendro
