// The audit log has an entry for each operation and each bucket that it changes. An entry is a record, whose cells any
// node can add to without reading it.
#pragma once

#include "coordinator/operations/operation_id.h"
#include "coordinator/operations/step_log.h"
#include "ring/document/access.h"

namespace dendro {

// How an operation is undone.
struct UndoMethod {
  enum class By : std::uint8_t { nothing, steps, bringing_back, dropping, retention };
  By by = By::nothing;
  // Of a change of retention.
  std::int64_t before = 0;
  std::int64_t after = 0;
  DENDRO_FIELDS(by, before, after)
};

// What is known of an entry from the start.
struct AuditHead {
  std::string token;  // Its id. Empty for the secret, and on an open node.
  std::string action;
  std::string detail;  // For people. It holds no stored value.
  BucketId bucket;     // Empty for the cluster as a whole.
  UndoMethod reversal;
  std::int64_t undo_until = 0;
  // What undoing it takes: that right on the bucket's owner or on the cluster, and for a table that scope.
  Right right = Right::write;
  bool of_cluster = false;
  std::string scope;
  std::optional<OperationId> undoes;
  bool restored = false;  // It has come from a backup, and so is only as good as that.
  DENDRO_FIELDS(token, action, detail, bucket, reversal, undo_until, right, of_cluster, scope, undoes, restored)
};

struct AuditEntry {
  OperationId id;
  AuditHead head;
  Effect effect;
  std::optional<OperationId> undone_by;  // The last undo that was begun.
  bool purged = false;                   // It can no longer be undone.
  std::int64_t expires = 0;              // Zero for never.
  DENDRO_FIELDS(id, head, effect, undone_by, purged, expires)

  static Result<AuditEntry> parse(std::string_view key_name, std::string_view copy);
};

// One loop's part of an entry's effect, under a name that no other has.
struct AuditTally {
  std::uint64_t name = 0;
  std::int64_t version = 0;
  Effect effect;
  bool written = false;  // The log has some version of it.
};

Key audit_key(OperationId id, const BucketId& bucket);
// An entry's term in the log's index.
std::string audit_term(const BucketId& owner);

// The copies that make and change an entry. Of two heads, the earlier stays. `expires` is zero for never.
std::string audit_copy(const AuditHead& head, const AuditTally& tally, std::int64_t now, std::int64_t expires);
std::string undone_copy(OperationId undo);
std::string purged_copy();
// For an entry that was made ahead of a change which was then refused.
std::string void_copy();

}  // namespace dendro
