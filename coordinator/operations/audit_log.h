#pragma once

#include "coordinator/operations/audit_entry.h"
#include "coordinator/quorum/scan.h"

namespace dendro {

// Merges a copy into an entry. It settles for the nodes that are up, and takes a disk that is nearly full, so that the
// log holds up no change that could otherwise be made.
Task<Status> write_audit(Coordinator& coordinator, Key key, std::string copy);

struct AuditRange {
  std::optional<BucketId> owner;
  std::int64_t since = 0;
  std::optional<OperationId> before;
};

// Gives entries, the newest first.
class AuditScan {
 public:
  AuditScan(Coordinator& coordinator, const AuditRange& range);
  AuditScan(Coordinator& coordinator, OperationId id);
  // None at the end.
  Task<Result<std::vector<AuditEntry>>> next();

 private:
  Scan scan_;
};

// One for each bucket that it changed. None if there is no such operation.
Task<Result<std::vector<AuditEntry>>> entries_of(Coordinator& coordinator, OperationId id);

}  // namespace dendro
