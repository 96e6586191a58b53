#include "coordinator/sensors/descriptions.h"

#include "coordinator/quorum/erase.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_steps.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

constexpr std::size_t descriptions_at_once = 512;

Result<DescribedSeries> described_in(const Record& record) {
  if (!record.exists()) return DescribedSeries();
  return decode<DescribedSeries>(record.value(first_field), "description of a series");
}

std::string copy_describing(const DescriptionChange& change, std::int64_t time) {
  Record record;
  record.add({first_field, {}, time, {}, record.keep(encode(DescribedSeries{change.series, change.after}))});
  record.add({written_field, {}, time, {}, record.keep(integer_value(0))});
  record.first = time;
  record.horizon = end_of_time;
  record.settle();
  return copy_of(record);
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
  while (found.size() < series.size() && coordinator_.topology()->document().level >= 2) {
    const auto rest = series.subspan(found.size());
    const std::vector<Key> keys = keys_of(rest.first(std::min(rest.size(), descriptions_at_once)));
    CO_TRY_ASSIGN(const auto copies, co_await read_agreed(coordinator_, keys, whole, quorums_));
    for (const ReadResult& copy : copies) {
      CO_TRY_ASSIGN(const Record record, record_of_copy(copy.bytes));
      CO_TRY_ASSIGN(DescribedSeries held, described_in(record));
      found.push_back(std::move(held.description));
    }
  }
  found.resize(series.size());
  co_return found;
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

Task<Status> Descriptions::change_some(std::span<DescriptionChange> changes, StepLog* log) const {
  std::vector<SeriesName> series;
  for (const DescriptionChange& change : changes) series.push_back(change.series);
  const std::vector<Key> keys = keys_of(series);
  const Inquiry whole{.ask = Ask::extract};
  Attempts attempts(coordinator_);
  CO_TRY_ASSIGN(const auto copies, co_await read_agreed(coordinator_, keys, whole, quorums_));
  ChangeList written(Key::bucket_prefix(descriptions_type, bucket_));
  std::vector<Key> removed;
  std::vector<DescriptionChange> made;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    CO_TRY_ASSIGN(const Record record, record_of_copy(copies[i].bytes));
    CO_TRY_ASSIGN(const DescribedSeries held, described_in(record));
    // An earlier try may have left the change on one replica.
    const bool is_repeat = held.description == changes[i].after;
    if (held.description != changes[i].before && !is_repeat) continue;
    if (changes[i].after.line_name.empty()) {
      removed.push_back(keys[i]);
    } else {
      written.add(keys[i], copy_describing(changes[i], std::max(coordinator_.time(), record.latest() + 1)));
    }
    if (!is_repeat) made.push_back(std::move(changes[i]));
  }
  if (log != nullptr && !made.empty()) {
    const BucketId company{std::string(sensors_type), bucket_};
    CO_TRY(co_await log->keep(company, encode_tagged(CompanyStep::descriptions, made), Effect()));
  }
  const Write write{quorums_};
  if (written.size() > 0) CO_TRY(co_await replicate(coordinator_, written, write, attempts));
  if (!removed.empty()) CO_TRY(co_await erase_values(coordinator_, removed, quorums_));
  co_return ok;
}

Task<Status> Descriptions::change(std::vector<DescriptionChange> changes, StepLog* log) const {
  if (coordinator_.topology()->document().level < 2 || (log != nullptr && log->dry_run())) co_return ok;
  for (std::span<DescriptionChange> rest = changes; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), descriptions_at_once);
    CO_TRY(co_await change_some(rest.first(count), log));
    rest = rest.subspan(count);
  }
  co_return ok;
}

}  // namespace dendro
