// Marks on spans of series.
#pragma once

#include "coordinator/operations/operation_log.h"
#include "coordinator/sensors/marks.h"
#include "coordinator/sensors/sensors.h"
#include "service/session.h"

namespace dendro::service {

// Those that may be on a series of the query's filter, and reach into its span. It takes `read` on the company.
Task<Result<std::vector<SpanMark>>> list_marks(Session& session, const SensorQuery& query);

struct MarkOutcome {
  SpanMark mark;
  OperationOutcome operation;  // It counts the readings in the span as changed.
};
// Both take `read` and `write`. The first sets the mark's token and time, and its author if it has none.
Task<Result<MarkOutcome>> add_mark(Session& session, const std::string& company, SpanMark mark, bool dry_run);
Task<Result<MarkOutcome>> remove_mark(Session& session, const std::string& company, const std::string& id);

}  // namespace dendro::service
