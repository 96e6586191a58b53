#include "http/routes/sensor_routes.h"

namespace dendro {

Result<std::string> company_in_path(const Context& context) {
  const std::string_view company = context.path("company");
  TRY(check_sensor_name("company", company));
  return std::string(company);
}

void add_sensor_routes(Routes& routes) {
  routes.push_back({"POST", "/sensors/{company}/readings", Right::write, post_readings, "Stores CSV or packed chunks"});
  routes.push_back({"GET", "/sensors/{company}/readings", Right::read, get_readings, "Raw or reduced readings"});
  routes.push_back({"GET", "/sensors/{company}/series", Right::read, get_series, "Lists the series"});
  routes.push_back({"GET", "/types/sensors/buckets/{company}/keys/{key}", Right::read, get_sensor_key,
                    "A day's header, or a chunk of readings"});
}

}  // namespace dendro
