// The snapshots that a table has had. See late_imports.h.
#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"

namespace dendro {

// Their times, ascending. None for changes that are no import's, and below format level 2.
Task<Result<std::vector<std::int64_t>>> snapshots_for(Coordinator& coordinator, const Catalog& table,
                                                      const ChangeOptions& options);

// The deletions that are due for the records which these changes created while a later snapshot was imported. A
// snapshot notes its time before it lists the records, and this looks after they were written, so one of the two sees
// the other.
Task<Result<std::vector<RecordChange>>> overtaken_by_snapshots(Coordinator& coordinator, const Catalog& table,
                                                               const ChangeOptions& options,
                                                               const std::vector<RecordChange>& changes,
                                                               const std::vector<ChangeOutcome>& outcomes);

}  // namespace dendro
