#include "service/operations/operations.h"

#include "base/log.h"
#include "ring/placement/topology.h"

namespace dendro::service {

Result<OperationLog> begin_operation(Session& session, const BucketId& owner, AuditHead head,
                                     const OperationOptions& options, OperationLog::Traits traits) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::none));
  if (options.purge && !session.allows(Right::admin, Resource::cluster()))
    return error(Errc::forbidden, "only the cluster's administrator may purge");
  head.token = session.token_id();
  if (owner.type == tables_type) head.scope = encode(session.permissions().scope(owner.name));
  return OperationLog::begin(*cluster, std::move(head), options, traits);
}

Task<Result<OperationOutcome>> open_operation(Session& session, std::string action) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::none));
  AuditHead head{.token = std::string(session.token_id()), .action = std::move(action)};
  co_return co_await OperationLog::open(*cluster, std::move(head));
}

Status authorize_removal(Session& session, const Resource& resource) {
  TRY(session.authorize(Right::write, resource));
  if (session.allows(Right::read, resource)) return ok;
  return error(Errc::forbidden,
               R"(this token may only add to that {}: removing or replacing also takes the right "read")",
               name_of(resource.realm));
}

Task<> record_change(Session& session, SettingChange change, bool outcome_known) {
  const auto cluster = session.authorize_somewhere(Right::none);
  if (!outcome_known) change.detail += " (its outcome is unknown)";
  auto log = begin_operation(session, {}, {.action = change.action, .detail = change.detail}, {});
  if (!log || !cluster) co_return;
  const auto topology = Vitals(**cluster).topology();
  if (change.owners.empty()) change.owners.emplace_back();
  for (const BucketId& owner : change.owners) {
    const BucketId bucket = topology->document().bucket_of(owner).value_or(owner);
    const Status noted = co_await log->note(bucket);
    if (!noted)
      log_warning("the audit log lacks the {} {}: {}", change.action, log->id().text(), noted.error().message);
  }
}

}  // namespace dendro::service
