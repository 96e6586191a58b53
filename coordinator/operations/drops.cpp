#include "coordinator/operations/drops.h"

#include "coordinator/cluster/control.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/ring_driver.h"
#include "coordinator/objects/buckets.h"
#include "coordinator/operations/steps.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensor_erase.h"
#include "coordinator/tables/record_stream.h"
#include "coordinator/tables/tables.h"
#include "ring/document/dropping.h"
#include "ring/document/system_buckets.h"

namespace dendro {
namespace {

Status check_can_return(const Document& document, const BucketId& bucket, bool has_readings) {
  const BucketId owner = owner_of(bucket);
  const auto hidden = document.dropped.find(bucket);
  if (hidden == document.dropped.end() || hidden->second.until == 0)
    return error(Errc::conflict, "{} has been erased for good", describe_owner(owner));
  const bool in_use = bucket.type == tables_type ? document.tables.contains(owner.name)
                                                 : has_readings || knows_company(document, owner.name);
  if (!in_use) return ok;
  return error(Errc::conflict, "there is a new {}, so the old one cannot come back; drop the new one first",
               describe_owner(owner));
}

Task<Status> erase_whole_bucket(Coordinator& coordinator, BucketId bucket) {
  if (bucket.type == sensors_type) {
    const DaySelection everything{.bucket = bucket.name};
    co_return co_await erase_days(coordinator, everything, nullptr);
  }
  CO_TRY(co_await Buckets(coordinator).drop(bucket));
  co_return ok;
}

bool is_known_bucket(const Document& document, const BucketId& bucket) {
  const BucketId data = data_bucket_of(bucket);
  return document.bucket_of(owner_of(data)) == data || document.dropped.contains(data);
}

// Keys are written only under a document that has their bucket. The listing comes first and the latest agreed document
// after it, so a bucket that the document does not name is of something that has been dropped, and not of something
// new. No incarnation is used again.
Task<Status> erase_stragglers(Coordinator& coordinator) {
  CO_TRY_ASSIGN(std::set<BucketId> buckets, co_await list_buckets(coordinator));
  const auto topology = coordinator.topology();
  std::erase_if(buckets, [&](const BucketId& bucket) { return is_known_bucket(topology->document(), bucket); });
  if (buckets.empty()) co_return ok;
  CO_TRY_ASSIGN(const Document latest, co_await coordinator.control->latest_document(coordinator));
  for (const BucketId& bucket : buckets) {
    if (is_known_bucket(latest, bucket)) continue;
    CO_TRY_ASSIGN(const bool any, co_await Buckets(coordinator).has_values(bucket));
    if (any) CO_TRY(co_await erase_whole_bucket(coordinator, bucket));
  }
  co_return ok;
}

Task<Status> destroy_overdue(Coordinator& coordinator) {
  if (!leads(coordinator)) co_return ok;
  const auto topology = coordinator.topology();
  for (const auto& [bucket, hidden] : topology->document().dropped) {
    if (hidden.until > coordinator.time()) continue;
    CO_TRY_ASSIGN(const std::int64_t now, co_await agreed_time(coordinator));
    // It may have been brought back and dropped again since.
    DocumentEdit give_up = [&, gone = bucket](Document& document) {
      const auto found = document.dropped.find(gone);
      if (found != document.dropped.end() && found->second.until <= now) found->second.until = 0;
      return Status(ok);
    };
    CO_TRY_ASSIGN(const Document agreed, co_await coordinator.control->propose(coordinator, std::move(give_up)));
    if (agreed.dropped.contains(bucket) && agreed.dropped.at(bucket).until == 0)
      CO_TRY(co_await destroy_hidden(coordinator, bucket));
  }
  co_return co_await erase_stragglers(coordinator);
}

}  // namespace

Task<Result<bool>> is_in_use(Coordinator& coordinator, const BucketId& owner) {
  const auto topology = coordinator.topology();
  if (owner.type != sensors_type) co_return topology->document().bucket_of(owner).has_value();
  if (knows_company(topology->document(), owner.name)) co_return true;
  co_return co_await has_readings(coordinator, owner.name, SeriesFilter(), all_time, Quorums());
}

Task<Result<std::uint64_t>> count_held(Coordinator& coordinator, const BucketId& owner) {
  if (owner.type == sensors_type) co_return co_await Companies(coordinator).count_hidden_by(owner.name, std::nullopt);
  CO_TRY_ASSIGN(CatalogPtr table, Tables(coordinator).open(owner.name));
  RecordQuery no_fields;
  no_fields.question.wanted.emplace();
  RecordStream records = Tables(coordinator).stream(std::move(table), std::move(no_fields));
  for (std::uint64_t count = 0;;) {
    CO_TRY_ASSIGN(const auto found, co_await records.next());
    if (found.empty()) co_return count;
    count += found.size();
  }
}

std::vector<BucketId> dropped_buckets(const Document& document, const BucketId& owner) {
  std::vector<BucketId> buckets;
  for (auto next = document.dropped.lower_bound(owner);
       next != document.dropped.end() && next->first.name.starts_with(owner.name); ++next) {
    if (owner_of(next->first) == owner) buckets.push_back(next->first);
  }
  std::ranges::sort(buckets, std::greater{}, [&](const BucketId& bucket) { return document.dropped.at(bucket).epoch; });
  return buckets;
}

Task<Status> hide_bucket(Coordinator& coordinator, const BucketId& bucket, std::int64_t until, std::uint64_t count) {
  DocumentEdit hide = [&](Document& document) -> Status {
    if (document.bucket_of(owner_of(bucket)) == bucket) hide_in(document, bucket, until, count);
    return ok;
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(hide)));
  co_return ok;
}

Task<Status> bring_back(Coordinator& coordinator, const BucketId& bucket, bool dry_run) {
  const BucketId owner = owner_of(bucket);
  CO_TRY_ASSIGN(const Document before, co_await coordinator.control->latest_document(coordinator));
  if (before.bucket_of(owner) == bucket) co_return ok;
  CO_TRY_ASSIGN(const bool in_use, co_await is_in_use(coordinator, owner));
  if (dry_run) co_return check_can_return(before, bucket, in_use);
  DocumentEdit show = [&](Document& document) -> Status {
    if (document.bucket_of(owner) == bucket) return ok;
    TRY(check_can_return(document, bucket, in_use || document.bucket_of(owner) != before.bucket_of(owner)));
    bring_back_in(document, bucket);
    return ok;
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(show)));
  co_return ok;
}

Task<Status> destroy_hidden(Coordinator& coordinator, const BucketId& bucket) {
  DocumentEdit give_up = [&](Document& document) -> Status {
    if (document.bucket_of(owner_of(bucket)) == bucket)
      return error(Errc::conflict, "{} has been brought back", describe_owner(owner_of(bucket)));
    if (document.dropped.contains(bucket)) document.dropped[bucket].until = 0;
    return ok;
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(give_up)));
  std::vector<BucketId> beside{{std::string(marks_type), bucket.name}, {std::string(descriptions_type), bucket.name}};
  if (bucket.type == tables_type) beside = {aliases_bucket(bucket)};
  CO_TRY(co_await erase_steps(coordinator, bucket, std::nullopt));
  CO_TRY(co_await erase_whole_bucket(coordinator, bucket));
  for (const BucketId& each : beside) CO_TRY(co_await erase_whole_bucket(coordinator, each));
  DocumentEdit forget = [&](Document& document) {
    forget_hidden(document, bucket);
    return Status(ok);
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(forget)));
  co_return ok;
}

BackgroundJob dropped_data_job(Coordinator& coordinator) {
  return {"dropped_data", [&coordinator] { return destroy_overdue(coordinator); },
          every(coordinator.timing.reap, coordinator.timing.anti_entropy)};
}

}  // namespace dendro
