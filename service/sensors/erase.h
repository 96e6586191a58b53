#pragma once

#include <map>

#include "formats/input/shipment.h"
#include "service/session.h"

namespace dendro::service {

// Erases the span of each series that the query selects, unless it is a dry run, and returns how many readings each had
// there. It takes `write` on the company, and `read` too, as the answer lists series and counts their readings.
Task<Result<std::map<SeriesName, std::uint64_t>>> erase_readings(Session& session, SensorQuery selection, bool dry_run);

// Erases side by side, with `write` on the company. If it fails, some may have been erased.
Task<Status> erase_spans(Session& session, const std::string& company, std::span<const Erasure> erasures,
                         const Quorums& quorums);

}  // namespace dendro::service
