// The handlers of the sensor routes. See docs/sensors.md.
#pragma once

#include "http/routes/route.h"

namespace dendro {

Task<Status> post_readings(Context& context);
Task<Status> post_influx_v1(Context& context);
Task<Status> post_influx_v2(Context& context);
Task<Status> influx_query(Context& context);
Task<Status> get_readings(Context& context);
Task<Status> get_series(Context& context);
Task<Status> get_sensor_key(Context& context);

// The checked "{company}" of the path.
Result<std::string> company_in_path(const Context& context);

}  // namespace dendro
