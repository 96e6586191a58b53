#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/sensors/day_reversal.h"

namespace dendro {

// Takes back one step of an operation on a company's bucket, and gives `log` the steps that take that back in turn.
// Harmless to repeat.
Task<Status> undo_company_step(Coordinator& coordinator, const std::string& bucket, std::string_view step,
                               UndoPass pass, StepLog& log);

}  // namespace dendro
