#pragma once

#include <map>

#include "coordinator/operations/audit_entry.h"
#include "ring/document/bucket_props.h"

namespace dendro {

class Coordinator;

// What a caller chooses about any operation.
struct OperationOptions {
  std::optional<OperationId> id;  // To go on with one that was opened by an earlier request.
  bool dry_run = false;
  bool purge = false;  // It keeps nothing.
};

struct OperationOutcome {
  std::optional<OperationId> id;  // Empty if nothing was recorded.
  Effect effect;
  bool dry_run = false;
  std::int64_t undo_until = 0;
};

// One request's part in an operation. It stores the steps, and keeps the entries of the audit log up to date. Both are
// written ahead of the change, so none is ever made without them. While the cluster is below format level 2 it only
// counts.
class OperationLog final : public StepLog {
 public:
  struct Traits {
    Quorums quorums;       // For the steps.
    bool urgent = false;   // They may go onto a disk that is nearly full.
    bool routine = false;  // It only adds, and so is not worth keeping in the audit log for good.
  };

  // `head` lacks the bucket and the time of the undo.
  static Result<OperationLog> begin(Coordinator& coordinator, AuditHead head, OperationOptions options, Traits traits);

  // Gives an id for later requests. It first learns the cluster's time, or the other nodes might refuse that id.
  static Task<Result<OperationOutcome>> open(Coordinator& coordinator, AuditHead head);

  bool dry_run() const override { return options_.dry_run; }
  bool keeps_steps() const override { return records() && head_.reversal.by != UndoMethod::By::nothing; }
  WriterTag tag() const override { return keeps_steps() ? id_.tag : 0; }
  Task<Status> keep(const BucketId& bucket, std::string step, Effect effect) override;

  // For a change that has no steps. If it is sure not to have been made, call take_back().
  Task<Status> note(const BucketId& bucket, Effect effect = {}) { return keep(bucket, {}, effect); }
  Task<> take_back(const BucketId& bucket, Effect effect);
  // Makes sure that the log has an entry, even if nothing was changed.
  Task<Result<OperationOutcome>> finish(const BucketId& bucket);

  bool records() const { return recording_ && !options_.dry_run; }
  bool purges() const { return records() && options_.purge; }
  OperationId id() const { return id_; }
  std::int64_t undo_until() const { return keeps_steps() ? head_.undo_until : 0; }
  OperationOutcome outcome() const;

 private:
  OperationLog(Coordinator& coordinator, AuditHead head, OperationOptions options, Traits traits);

  bool is_in_memory(const BucketId& bucket) const;
  Status check_incarnation(const BucketId& bucket);
  Task<Status> count(const BucketId& bucket, Effect effect);
  Task<Status> store(const BucketId& bucket, std::string step, bool destroys);

  Coordinator& coordinator_;
  AuditHead head_;
  OperationOptions options_;
  Traits traits_;
  bool recording_;
  bool is_first_request_ = false;  // Of its operation, on this loop.
  OperationId id_;
  Effect effect_;
  std::map<BucketId, BucketId> buckets_;  // Those that it has changed, by owner.
};

}  // namespace dendro
