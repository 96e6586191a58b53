// Reading sensor data.
#pragma once

#include <variant>

#include "coordinator/sensors/sensors.h"
#include "service/session.h"
#include "storage/sensor/readings.h"

namespace dendro::service {

// These are as the methods of Sensors, and take `read` on the company. A query gives up once its client has gone.
Task<Result<std::unique_ptr<QueryStream>>> query_readings(Session& session, SensorQuery query);
Task<Result<std::unique_ptr<SeriesStream>>> list_series(Session& session, const SensorQuery& query);
// Those of the series that list_series() gives, by key and value.
Task<Result<std::unique_ptr<SensorStream<TagCount>>>> list_tags(Session& session, const SensorQuery& query);
Task<Result<std::unique_ptr<QueryStream>>> latest_readings(Session& session, const SensorQuery& query);

// What a key of sensor data reads as. See docs/sensor-keys.md.
struct SensorValue {
  SeriesName series;
  std::variant<DayHeader, Readings> content;
};
// Errc::not_found for a name that is no such key, or that holds nothing.
Task<Result<SensorValue>> read_sensor_key(Session& session, const std::string& company, std::string_view name,
                                          const Quorums& quorums);

}  // namespace dendro::service
