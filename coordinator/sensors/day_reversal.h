// Works out the write that takes back a step's change to one series-day. Pure functions.
#pragma once

#include "coordinator/sensors/day_steps.h"

namespace dendro {

// An operation's steps are gone through twice. What it replaced is put back only where its own reading still stands, so
// that must come before those are taken out.
enum class UndoPass : std::uint8_t { put_back, take_out };

struct DayReversal {
  std::string copy;  // To merge. Empty if there is nothing to change.
  DayStep step;      // That takes it back in turn.
  Effect effect;
};

// `held` is the day as it is now, in some part of the step's span. The reversal removes only what is below the `fence`.
Result<DayReversal> reverse_day(const DayStep& step, WriterTag tag, UndoPass pass, DayPiece held, Generation fence);

}  // namespace dendro
