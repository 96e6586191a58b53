// Reading the audit log.
#pragma once

#include <map>

#include "coordinator/operations/audit_log.h"
#include "service/session.h"

namespace dendro::service {

// Decides which entries a caller may know of. They belong to one incarnation of a name: the present one or, while the
// name is not in use, those that have been dropped.
class AuditAccess {
 public:
  AuditAccess(Session& session, Coordinator& cluster) : session_(session), cluster_(cluster) {}

  Task<Result<bool>> is_of_shown_incarnation(const AuditEntry& entry);
  // It takes `read` on the owner, and on a table all that the entry's token had.
  bool may_read(const AuditEntry& entry) const;

 private:
  Session& session_;
  Coordinator& cluster_;
  std::map<BucketId, bool> in_use_;
};

// False once it has run out of time or been purged, and for what never could be undone.
bool can_be_undone(const AuditEntry& entry, const Document& document, std::int64_t now);

// The newest entries in the range that the caller may read. Those that cannot be undone have no time for it. The
// cluster's administrator, unless naming an owner, also gets those of earlier incarnations.
Task<Result<std::vector<AuditEntry>>> read_audit(Session& session, const AuditRange& range, std::size_t limit);

}  // namespace dendro::service
