// Operations on a bucket of objects or data types, and their undo.
#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/operations/step_log.h"

namespace dendro {

// Deletes all that was acknowledged before the call. Each page of values moves into a step.
Task<Status> drop_keys(Coordinator& coordinator, const BucketId& bucket, StepLog& log);

struct SavedValue {
  std::string name;
  std::string copy;  // A whole one.
};
// Overwrites each key, which must occur once, with what its copy holds.
Task<Status> restore_keys(Coordinator& coordinator, const BucketId& bucket, std::vector<SavedValue> values,
                          StepLog& log);

// Gives each key of the step what it had before, unless it has changed since. Harmless to repeat.
Task<Status> undo_key_step(Coordinator& coordinator, const BucketId& bucket, std::string_view step, StepLog& log);

// A hash of the values that a whole copy holds, whatever their versions. Zero if it holds none.
Result<std::uint64_t> content_hash(std::string_view copy);

}  // namespace dendro
