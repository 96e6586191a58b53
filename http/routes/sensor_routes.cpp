#include "http/routes/sensor_routes.h"

namespace dendro {

Result<std::string> company_in_path(const Context& context) {
  const std::string_view company = context.path("company");
  TRY(check_sensor_name("company", company));
  return std::string(company);
}

void add_sensor_routes(Routes& routes) {
  routes.push_back(
      {"POST", "/sensors/{company}/readings", Right::write, post_readings, "Stores a file or packed chunks"});
  routes.push_back({"POST", "/write", Right::write, post_influx_v1, "Stores line protocol, as InfluxDB 1 does"});
  routes.push_back({"POST", "/api/v2/write", Right::write, post_influx_v2, "Stores line protocol, as InfluxDB 2 does"});
  for (const std::string_view method : {"GET", "POST"}) {
    routes.push_back({method, "/query", Right::none, influx_query, "Answers CREATE DATABASE, which changes nothing"});
  }
  routes.push_back({"GET", "/sensors/{company}/readings", Right::read, get_readings, "Raw or reduced readings"});
  routes.push_back({"GET", "/sensors/{company}/series", Right::read, get_series, "Lists the series"});
  routes.push_back({"GET", "/types/sensors/buckets/{company}/keys/{key}", Right::read, get_sensor_key,
                    "A day's header, or a chunk of readings"});
}

}  // namespace dendro
