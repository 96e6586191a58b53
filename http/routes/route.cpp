#include "http/routes/route.h"

#include "http/routes/server_state.h"
#include "ring/placement/topology.h"

namespace dendro {
namespace {

Task<Status> ping(Context& context) {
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

// A client may close its sending half and still wait for the answer, so what is quick is never given up.
std::function<bool()> Context::abandonment() const {
  constexpr std::chrono::milliseconds grace{250};
  return [this, patience = loop.now() + grace] { return exchange.client_closed() && loop.now() >= patience; };
}

Status require_type(const Context& context, std::string_view type) {
  if (type == default_type || context.operations.vitals.topology()->document().has_type(type)) return ok;
  return error(Errc::not_found, "Unknown bucket type: {}", url_encode(type));
}

Result<BucketId> bucket_in_path(const Context& context) {
  const std::string_view type = context.path("type", default_type);
  TRY(require_type(context, type));
  TRY(check_bucket(type, context.path("bucket")));
  return BucketId{std::string(type), std::string(context.path("bucket"))};
}

Routes all_routes() {
  Routes routes{{"GET", "/ping", Right::none, ping, "Answers once the node serves"}};
  add_access_routes(routes);
  add_backup_routes(routes);
  add_bucket_routes(routes);
  add_company_routes(routes);
  add_console_routes(routes);
  add_monitoring_routes(routes);
  add_datatype_routes(routes);
  add_object_routes(routes);
  add_ring_routes(routes);
  add_sensor_routes(routes);
  add_table_routes(routes);
  return routes;
}

}  // namespace dendro
