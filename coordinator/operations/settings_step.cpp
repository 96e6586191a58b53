#include "coordinator/operations/settings_step.h"

#include "coordinator/operations/drops.h"
#include "coordinator/sensors/marks.h"
#include "coordinator/sensors/sensor_days.h"
#include "ring/document/dropping.h"

namespace dendro {
namespace {

Task<Result<bool>> has_more_than_settings(Coordinator& coordinator, const BucketId& bucket) {
  const BucketId owner = owner_of(bucket);
  if (owner.type == tables_type) {
    CO_TRY_ASSIGN(const std::uint64_t records, co_await count_held(coordinator, owner));
    co_return records > 0;
  }
  CO_TRY_ASSIGN(const auto marks, co_await marks_of(coordinator, bucket.name));
  if (!marks->all().empty() || !marks->profiles().empty() ||
      has_grant_on_company(coordinator.topology()->document(), owner.name))
    co_return true;
  co_return co_await has_readings(coordinator, owner.name, SeriesFilter(), all_time, Quorums());
}

}  // namespace

Task<Status> keep_settings_step(StepLog& log, const BucketId& bucket, SettingsStep step) {
  std::string bytes = '\0' + encode(step);
  if (log.keeps_steps()) CO_TRY(co_await log.keep(bucket, std::move(bytes), Effect()));
  co_return ok;
}

Task<Status> undo_creation(Coordinator& coordinator, const BucketId& bucket, OperationLog& log) {
  CO_TRY_ASSIGN(const bool is_used, co_await has_more_than_settings(coordinator, bucket));
  if (is_used || log.dry_run()) co_return ok;
  SettingsStep drop{SettingsStep::Kind::drop};
  CO_TRY(co_await keep_settings_step(log, bucket, std::move(drop)));
  co_return co_await hide_bucket(coordinator, bucket, log.undo_until(), 0);
}

Task<Status> undo_properties(Coordinator& coordinator, const BucketId& bucket, SettingsStep step, StepLog& log) {
  if (log.dry_run() || encode(Admin(coordinator).own_settings(bucket)) != encode(step.after)) co_return ok;
  std::swap(step.before, step.after);
  CO_TRY(co_await keep_settings_step(log, bucket, step));
  co_return co_await Admin(coordinator).replace_settings(bucket, std::move(step.after));
}

}  // namespace dendro
