#pragma once

#include <deque>

#include "formats/input/shipment.h"
#include "service/session.h"

namespace dendro::service {

// In the order of the names.
using SeriesCounts = std::deque<std::pair<SeriesName, std::uint64_t>>;

// Erases the span of each series that the query selects, unless it is a dry run, and returns how many readings each had
// there. It takes `write` on the company, and `read` too, as the answer lists series and counts their readings.
Task<Result<SeriesCounts>> erase_readings(Session& session, SensorQuery selection, bool dry_run);

// Erases side by side, with `write` on the company. If it fails, some may have been erased.
Task<Status> erase_spans(Session& session, const std::string& company, std::span<const Erasure> erasures,
                         const Quorums& quorums);

}  // namespace dendro::service
