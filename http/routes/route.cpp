#include "http/routes/route.h"

#include "base/limits_http.h"
#include "base/text.h"

namespace dendro {
namespace {

Task<Status> ping(Context& context) {
  context.exchange.add_header("X-Influxdb-Version", "1.8-compatible");  // Its clients look for it.
  context.exchange.respond(200, "text/html", "OK");
  co_return ok;
}

}  // namespace

std::string_view Context::path(std::string_view name, std::string_view absent) const {
  for (const Capture& capture : captures) {
    if (capture.name == name) return capture.value;
  }
  return absent;
}

Task<Result<std::string>> Context::read_small_body() {
  std::string body;
  CO_TRY(co_await exchange.read_all(body, limits::settings_body_bytes, "the request's body"));
  co_return body;
}

Status check_content_encoding(const Context& context) {
  const std::string_view coding = context.header("Content-Encoding").value_or("identity");
  if (equals_ignoring_case(coding, "identity") || equals_ignoring_case(coding, "gzip")) return ok;
  return error(Errc::invalid, "the Content-Encoding {} is not supported: use gzip, or none", in_quotes(coding));
}

Routes all_routes() {
  Routes routes{{"GET", "/ping", Right::none, ping, "Answers once the node serves"}};
  add_access_routes(routes);
  add_backup_routes(routes);
  add_bucket_routes(routes);
  add_company_routes(routes);
  add_console_routes(routes);
  add_correction_routes(routes);
  add_monitoring_routes(routes);
  add_datatype_routes(routes);
  add_object_routes(routes);
  add_operation_routes(routes);
  add_ring_routes(routes);
  add_sensor_routes(routes);
  add_table_routes(routes);
  add_usage_routes(routes);
  return routes;
}

}  // namespace dendro
