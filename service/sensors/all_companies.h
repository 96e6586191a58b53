#pragma once

#include "coordinator/sensors/sensors.h"
#include "service/session.h"

namespace dendro::service {

// As latest_readings(), for each company in turn that the caller may read. One that lacks a name is passed over.
Task<Result<std::unique_ptr<QueryStream>>> latest_of_all(Session& session, const SensorQuery& query);

}  // namespace dendro::service
