// The handlers of the sensor routes. See docs/sensors.md.
#pragma once

#include "formats/output/query_options.h"
#include "http/routes/route.h"

namespace dendro {

Task<Status> post_readings(Context& context);
Task<Status> post_influx_v1(Context& context);
Task<Status> post_influx_v2(Context& context);
Task<Status> post_influx_v3(Context& context);
Task<Status> influx_query(Context& context);
Task<Status> get_readings(Context& context);
Task<Status> query_labels(Context& context);
Task<Status> get_series(Context& context);
Task<Status> get_tags(Context& context);
Task<Status> get_latest(Context& context);
Task<Status> get_latest_of_all(Context& context);
Task<Status> delete_readings(Context& context);
Task<Status> get_sensor_key(Context& context);

using SelectionParser = Result<QueryOptions> (*)(const Query&, Spelling, Nanos now, std::string_view company_zone);
// With the company and the quorums filled in.
Task<Result<QueryOptions>> parse_selection(Context& context, SelectionParser parser);

}  // namespace dendro
