// What a restore keeps of the settings that it changes. Such a step is among those on the bucket's data.
#pragma once

#include "coordinator/admin/admin.h"
#include "coordinator/operations/operation_log.h"

namespace dendro {

struct SettingsStep {
  enum class Kind : std::uint8_t {
    creation,   // Of a company or a table.
    drop,       // Of one that was empty again, by the undo of its creation.
    properties  // Of a bucket.
  };
  Kind kind{};
  BucketSettings before;
  BucketSettings after;
  DENDRO_FIELDS(kind, before, after)

  // No step on data begins with a zero.
  static bool is_in(std::string_view step) { return step.starts_with('\0'); }
  static Result<SettingsStep> of(std::string_view step) {
    return decode<SettingsStep>(step.substr(1), "step of an operation");
  }
};

Task<Status> keep_settings_step(StepLog& log, const BucketId& bucket, SettingsStep step);

// Drops a company or a table, unless it has got something since: data, marks or a grant.
Task<Status> undo_creation(Coordinator& coordinator, const BucketId& bucket, OperationLog& log);
// Gives a bucket its earlier properties, unless they have changed since.
Task<Status> undo_properties(Coordinator& coordinator, const BucketId& bucket, SettingsStep step, StepLog& log);

}  // namespace dendro
