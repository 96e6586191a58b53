#include "service/operations/drops.h"

#include "coordinator/objects/buckets.h"
#include "coordinator/objects/key_steps.h"
#include "coordinator/operations/audit_log.h"
#include "coordinator/operations/drops.h"
#include "coordinator/operations/steps.h"
#include "coordinator/sensors/companies.h"
#include "service/objects/buckets.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/tables/field_rights.h"

namespace dendro::service {
namespace {

Task<Result<OperationOutcome>> drop_bucket(Coordinator& cluster, const BucketId& bucket, OperationLog& log) {
  if (log.purges()) CO_TRY(co_await erase_steps(cluster, bucket, std::nullopt));
  Status dropped = co_await drop_keys(cluster, bucket, log);
  if (const std::uint64_t gone = log.outcome().effect.erased; !dropped && gone > 0 && !log.dry_run())
    dropped = error(Errc::unknown, "up to {} keys were dropped, and then: {}", gone, dropped.error().message);
  CO_TRY(dropped);
  co_return co_await log.finish(bucket);
}

Task<Result<OperationOutcome>> purge_dropped(Coordinator& cluster, const BucketId& owner,
                                             const OperationOptions& options, OperationLog& log) {
  const std::vector<BucketId> hidden = dropped_buckets(cluster.topology()->document(), owner);
  if (hidden.empty() && options.purge && options.id) {
    // An earlier try may have done it.
    CO_TRY_ASSIGN(const std::vector<AuditEntry> entries, co_await entries_of(cluster, *options.id));
    if (!entries.empty() && owner_of(entries.front().head.bucket) == owner) {
      CO_TRY_ASSIGN(OperationOutcome outcome, co_await log.finish(entries.front().head.bucket));
      outcome.effect = entries.front().effect;
      co_return outcome;
    }
  }
  if (hidden.empty() || !options.purge) {
    co_return error(Errc::not_found, "there is no {} \"{}\"", name_of(resource_of(owner).realm), owner.name);
  }
  for (const BucketId& bucket : hidden) {
    const Effect effect{.erased = cluster.topology()->document().dropped.at(bucket).count};
    CO_TRY(co_await log.note(bucket, effect));
    if (!log.dry_run()) CO_TRY(co_await destroy_hidden(cluster, bucket));
  }
  co_return co_await log.finish(hidden.front());
}

Task<Status> hide_or_destroy(Coordinator& cluster, const BucketId& bucket, Effect effect, OperationLog& log) {
  const BucketId owner = owner_of(bucket);
  if (!log.records() && owner.type == tables_type) co_return co_await Tables(cluster).drop(owner.name);
  if (!log.records()) co_return co_await Companies(cluster).drop(owner.name);
  const Status hidden = co_await hide_bucket(cluster, bucket, log.undo_until(), effect.erased);
  if (!hidden && hidden.error().code != Errc::unknown) co_await log.take_back(bucket, effect);
  if (!hidden || !log.purges()) co_return hidden;
  const Status destroyed = co_await destroy_hidden(cluster, bucket);
  co_return destroyed ? destroyed : Error{Errc::unknown, destroyed.error().message};
}

}  // namespace

Task<Result<OperationOutcome>> drop_owner(Session& session, const BucketId& owner, const OperationOptions& options) {
  const bool is_bucket = resource_of(owner).realm == Realm::bucket;
  CO_TRY_ASSIGN(Coordinator* const cluster, is_bucket ? authorize_bucket(session, Right::admin, owner.type, owner.name)
                                                      : session.authorize(Right::admin, resource_of(owner)));
  if (owner.type == sensors_type) CO_TRY(check_sensor_name("company", owner.name));
  AuditHead head{.action = "drop",
                 .reversal = {is_bucket ? UndoMethod::By::steps : UndoMethod::By::bringing_back},
                 .right = Right::admin};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, owner, std::move(head), options, {.urgent = true}));
  CO_TRY(co_await session.take_turn());
  if (is_bucket) co_return co_await drop_bucket(*cluster, owner, log);

  const std::optional<BucketId> bucket = cluster->topology()->document().bucket_of(owner);
  CO_TRY_ASSIGN(const bool exists, co_await is_in_use(*cluster, owner));
  if (!exists || !bucket) co_return co_await purge_dropped(*cluster, owner, options, log);
  CO_TRY_ASSIGN(const std::uint64_t count, co_await count_held(*cluster, owner));
  const Effect effect{.erased = count};
  CO_TRY(co_await log.note(*bucket, effect));
  if (!log.dry_run()) CO_TRY(co_await hide_or_destroy(*cluster, *bucket, effect, log));
  co_return co_await log.finish(*bucket);
}

}  // namespace dendro::service
