#include "http/routes/sensors/sensor_routes.h"

#include <array>

#include "formats/input/read_options.h"
#include "formats/quorums.h"
#include "service/sensors/companies.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 3> influx_parameters{
    {{"db", "COMPANY", "The company"},
     {"precision", "UNIT", "The unit of the timestamps; nanoseconds by default"},
     {"bucket", "COMPANY", "The company"}}};

std::span<const Parameter> upload_parameters() {
  static const std::vector<Parameter> parameters = [] {
    std::vector<Parameter> all(read_parameters().begin(), read_parameters().end());
    all.push_back({"file", "PATH", "The file's name, by which a profile is chosen"});
    return all;
  }();
  return parameters;
}

}  // namespace

Task<Result<QueryOptions>> parse_selection(Context& context, SelectionParser parser) {
  std::string company(context.path("company"));
  CO_TRY_ASSIGN(const Company settings, service::company_settings(context.session, company));
  const std::string& zone = settings.timezone;
  const Nanos now = context.now();
  const auto parse = [&] { return parser(context.query, Spelling::parameter, now, zone); };
  QueryOptions options;
  if (zone.empty() && !context.query.find("timezone")) {
    CO_TRY_ASSIGN(options, parse());
  } else {
    CO_TRY_ASSIGN(options, co_await context.session.look_up(parse));
  }
  options.query.company = std::move(company);
  CO_TRY_ASSIGN(options.query.quorums, parse_quorums(context.query));
  co_return options;
}

void add_sensor_routes(Routes& routes) {
  add_profile_routes(routes);
  const std::string readings = "/sensors/{company}/readings";
  routes.push_back({"POST",
                    readings,
                    Right::write,
                    post_readings,
                    "Stores a file or packed chunks",
                    {.parameters = upload_parameters(), .body = "text/csv,application/json", .is_operation = true}});
  routes.push_back(
      {"POST",
       "/write",
       Right::write,
       post_influx_v1,
       "Stores line protocol, as InfluxDB 1 does",
       {.check = Check::handler, .parameters = std::span(influx_parameters).first(2), .body = "text/plain"}});
  routes.push_back(
      {"POST",
       "/api/v2/write",
       Right::write,
       post_influx_v2,
       "Stores line protocol, as InfluxDB 2 does",
       {.check = Check::handler, .parameters = std::span(influx_parameters).last(2), .body = "text/plain"}});
  routes.push_back(
      {"POST",
       "/api/v3/write_lp",
       Right::write,
       post_influx_v3,
       "Stores line protocol, as InfluxDB 3 does",
       {.check = Check::handler, .parameters = std::span(influx_parameters).first(2), .body = "text/plain"}});
  for (const std::string_view method : {"GET", "POST"}) {
    routes.push_back({method,
                      "/query",
                      Right::none,
                      influx_query,
                      "Answers CREATE DATABASE, which changes nothing",
                      {.check = Check::handler}});
  }
  routes.push_back(
      {"GET", readings, Right::read, get_readings, "Raw or reduced readings", {.parameters = query_parameters()}});
  routes.push_back({"DELETE",
                    readings,
                    Right::write,
                    delete_readings,
                    "Erases a span of some series",
                    {.parameters = selection_parameters(), .is_operation = true}});
  routes.push_back({"POST",
                    "/sensors/{company}/query",
                    Right::read,
                    query_labels,
                    "Readings of measuring points, each pieced together from spans of series",
                    {.parameters = query_parameters().subspan(3), .body = json_type}});
  routes.push_back({"GET",
                    "/sensors/{company}/latest",
                    Right::read,
                    get_latest,
                    "The newest reading of each series",
                    {.parameters = latest_parameters()}});
  routes.push_back({"GET",
                    "/sensors/*/latest",
                    Right::read,
                    get_latest_of_all,
                    "The same for every company that the caller may read",
                    {.check = Check::handler, .parameters = latest_parameters()}});
  routes.push_back({"GET",
                    "/sensors/{company}/series",
                    Right::read,
                    get_series,
                    "Lists the series",
                    {.parameters = series_parameters()}});
  routes.push_back({"GET",
                    "/sensors/{company}/tags",
                    Right::read,
                    get_tags,
                    "Lists the tags of the series",
                    {.parameters = series_parameters()}});
  routes.push_back({"GET", "/types/sensors/buckets/{company}/keys/{key}", Right::read, get_sensor_key,
                    "A day's header, or a chunk of readings"});
}

}  // namespace dendro
