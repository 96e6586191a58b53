// What every call shares that is an operation, or that the audit log records.
#pragma once

#include "coordinator/operations/operation_log.h"
#include "service/session.h"

namespace dendro::service {

// It sets the head's token, and for a table the caller's scope. A purge takes `admin` on the cluster.
Result<OperationLog> begin_operation(Session& session, const BucketId& owner, AuditHead head,
                                     const OperationOptions& options, OperationLog::Traits traits = {});

// An id for an operation that is to take several requests. It records nothing, so any valid token may ask. Empty while
// the cluster has no operations.
Task<Result<OperationOutcome>> open_operation(Session& session, std::string action);

// Removing or replacing what is stored takes `read` as well as `write`.
Status authorize_removal(Session& session, const Resource& resource);

inline BucketId company_owner(std::string name) { return {std::string(sensors_type), std::move(name)}; }
inline BucketId table_owner(std::string name) { return {std::string(tables_type), std::move(name)}; }
inline Resource resource_of(const BucketId& owner) {
  return owner.name.empty() ? Resource::cluster() : Resource::bucket(owner.type, owner.name);
}

// A change to tokens, settings, definitions or the ring, which cannot be undone.
struct SettingChange {
  std::string action;
  std::string detail;
  std::vector<BucketId> owners;  // Who may read of it. None for the cluster's administrator alone.
};
// It follows the change, so that nothing keeps a token from being revoked. A failure goes to the node's log.
Task<> record_change(Session& session, SettingChange change, bool outcome_known);

// Makes the change, and records it unless it is refused.
template <class T>
Task<Result<T>> recorded(Session& session, SettingChange change, Task<Result<T>> task) {
  Result<T> outcome = co_await task;
  if (outcome || outcome.error().code == Errc::unknown)
    co_await record_change(session, std::move(change), static_cast<bool>(outcome));
  co_return outcome;
}

}  // namespace dendro::service
