// Steps are objects in the undo bucket of the bucket that they are about, and expire when their operation can no longer
// be undone. A key begins with the operation's id, so that its steps lie together, the newest first.
#pragma once

#include <functional>

#include "coordinator/operations/operation_id.h"
#include "coordinator/quorum/scan.h"
#include "coordinator/quorum/write.h"

namespace dendro {

struct StoredStep {
  Key key;
  std::string bytes;
  std::int64_t expires = 0;
};

// For a step that is made now, on replicas that are up if it can find any.
Result<Key> new_step_key(Coordinator& coordinator, const BucketId& bucket, OperationId id);
Task<Status> store_step(Coordinator& coordinator, StoredStep step, Write write);

class StepScan {
 public:
  // Without an id, it gives the steps of all operations.
  StepScan(Coordinator& coordinator, const BucketId& bucket, std::optional<OperationId> id);
  // None at the end.
  Task<Result<std::vector<StoredStep>>> next();

 private:
  BucketId bucket_;
  Scan scan_;
};

// These two make room, and so take a disk that is nearly full.
Task<Status> erase_steps(Coordinator& coordinator, const BucketId& bucket, std::optional<OperationId> id);
// Puts what `rewrite` makes of each step on data in its place. It runs on a worker.
using StepRewrite = std::function<Result<std::string>(std::string_view step)>;
Task<Status> rewrite_steps(Coordinator& coordinator, const BucketId& bucket, const StepRewrite& rewrite);

}  // namespace dendro
