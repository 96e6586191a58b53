// The open end of a series-day: live readings, later than all of its chunks, that are not packed yet.
#pragma once

#include "storage/sensor/day.h"

namespace dendro {

std::unique_ptr<Tail> open_day_tail(const Day& day);

}  // namespace dendro
