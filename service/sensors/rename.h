#pragma once

#include "coordinator/operations/operation_log.h"
#include "formats/correction_options.h"
#include "service/session.h"

namespace dendro::service {

// Moves the readings with their units and marks, and joins them to any that the new name has. It changes nothing if
// those contradict them. It takes `read` and `write` on the company, and its effect counts each reading as erased.
Task<Result<OperationOutcome>> rename_series(Session& session, const std::string& company, const SeriesRename& rename,
                                             const OperationOptions& options);

}  // namespace dendro::service
