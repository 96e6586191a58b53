#pragma once

#include "coordinator/tables/draft.h"
#include "coordinator/tables/record_step.h"

namespace dendro {

// Gives the draft the cells that take the step back: they retract what it added, and put back what it dropped with the
// old times. What has changed since, or is not the writer's to change, stays, and sets `left` in the outcome. The cells
// of a write that has not arrived are retracted too, in case it still does. The draft then points into the step.
Status reverse_step(const RecordStep& step, Draft& draft);

}  // namespace dendro
