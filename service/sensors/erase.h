#pragma once

#include <deque>

#include "coordinator/operations/operation_log.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/sensor_erase.h"
#include "coordinator/sensors/sensors.h"
#include "service/session.h"

namespace dendro::service {

// In the order of the names.
using SeriesCounts = std::deque<std::pair<SeriesName, std::uint64_t>>;

// How many readings each series that the query selects has in its span, valid or not.
Task<Result<SeriesCounts>> count_readings(Session& session, SensorQuery query);
std::uint64_t total_of(const SeriesCounts& counts);
// For the audit log, such as: serial "A", from 2024-01-01T00:00:00Z to 2024-01-02T00:00:00Z.
std::string describe_selection(const SeriesFilter& filter, TimeSpan span);

struct ErasedReadings {
  SeriesCounts counts;  // From just before the erase.
  OperationOutcome operation;
};
// Erases the span of each series that the query selects. It takes `read` and `write` on the company.
Task<Result<ErasedReadings>> erase_readings(Session& session, SensorQuery selection, const OperationOptions& options);

// Both take readings out of what operations on the company have kept.
Task<Status> purge_readings(Coordinator& cluster, const std::string& bucket, ReadingsPurge purge);
Task<Status> purge_readings(Coordinator& cluster, const DaySelection& selection);
// Erases and purges what the company's retention hides.
Task<Status> purge_expired(Coordinator& cluster, const std::string& bucket, const Company& company);

}  // namespace dendro::service
