#pragma once

#include "coordinator/quorum/change_list.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {

// What a delivery that is written does to its day.
struct WrittenDay {
  const Key* key = nullptr;
  const Delivery* delivery = nullptr;
  TimeSpan span;
  Generation generation = 0;
  std::optional<Displacement> removes;
};

// Gives an operation's log the step of one write, before that is made. It reads what the write will remove, behind
// fences that are raised already, and adds to `changes` what a correction is to remember of that.
Task<Status> keep_write(Coordinator& coordinator, const std::vector<WrittenDay>& days, Effect effect,
                        const Quorums& quorums, StepLog& log, ChangeList& changes);

}  // namespace dendro
