// Erasing readings, and moving them to other names.
#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/operations/step_log.h"
#include "storage/sensor/day_filter.h"

namespace dendro {

struct DaySelection {
  std::string bucket;  // Of a company.
  SeriesFilter filter;
  TimeSpan span = all_time;
  Quorums quorums;
  bool corrects = false;  // As OnConflict::correct.
};

// Erases the readings that were acknowledged before the call. `log` may be null.
Task<Status> erase_days(Coordinator& coordinator, const DaySelection& selection, StepLog* log);

// Gives each reading to the series that `renamed` makes of its own, and then erases it. It stops with Errc::conflict at
// a day where that series has another value at the same instant, so try it as a dry run first. Of format level 2.
using Renaming = std::function<SeriesName(SeriesName)>;
Task<Status> move_days(Coordinator& coordinator, const DaySelection& selection, const Renaming& renamed, StepLog& log);

}  // namespace dendro
