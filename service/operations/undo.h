// Undoing an operation, and giving up what that would take.
#pragma once

#include "coordinator/operations/operation_log.h"
#include "service/session.h"

namespace dendro::service {

// It takes the rights that the operation took, and `read` beside `write`. The outcome is that of a new operation, or of
// this token's last try at the same undo, which it goes on with.
Task<Result<OperationOutcome>> undo_operation(Session& session, OperationId id, bool dry_run);

// Erases for good what the operation has kept or hidden. It takes `admin` on the cluster.
Task<Result<OperationOutcome>> purge_operation(Session& session, OperationId id, bool dry_run);

}  // namespace dendro::service
