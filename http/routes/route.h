// The route table, and what a handler is given.
#pragma once

#include <boost/container/static_vector.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"
#include "formats/parameters.h"
#include "formats/text/json_writer.h"
#include "formats/url.h"
#include "http/server/exchange.h"
#include "service/session.h"

namespace dendro {

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view text_type = "text/plain; charset=utf-8";

struct ServerState;

// One request. It lasts until the handler returns.
struct Context {
  struct Capture {
    std::string_view name;
    std::string value;
  };

  Session& session;  // All that a handler may do, it does by passing this to service/.
  Exchange& exchange;
  const ServerState& server;
  Query query;
  boost::container::static_vector<Capture, 6> captures;

  // The decoded path segment that "{name}" matched, which is never empty; or `absent` if the route has none.
  std::string_view path(std::string_view name, std::string_view absent = {}) const;
  std::optional<std::string_view> header(std::string_view name) const { return exchange.request().headers.find(name); }
  // Nanoseconds since 1970.
  std::int64_t now() const { return session.time(); }

  // Reads a body of settings, or a form.
  Task<Result<std::string>> read_small_body();
  // Responds with a line of JSON: an object with the members that `write` gives to a JsonWriter.
  template <class Write>
  Status respond_json(int status, Write write) {
    exchange.respond(status, json_type, json_object(write) + '\n');
    return ok;
  }
};

// Responds, or returns an error. The gate then answers with it (http/routes/errors.h), or, if a streamed response
// has begun, cuts that off.
using Handler = Task<Status> (*)(Context&);

// On what the caller must have a route's right. Right::none with Check::path makes a route public. The service decides
// what a caller may do: the gate checks this only to refuse early, and /openapi.json shows it.
enum class Check : std::uint8_t {
  path,     // The "{company}", "{table}" or "{bucket}" in the pattern; the cluster if it has none of them.
  cluster,  // The cluster, whatever the pattern has.
  handler   // Anything at all, as the resources are named in the query or the body, or are those that it lists.
};

struct RouteTraits {
  Check check = Check::path;
  // For /openapi.json: the parameters of its URL, and the media types of its body, with commas between.
  std::span<const Parameter> parameters{};
  std::string_view body{};
  bool is_operation = false;  // It also takes operation_parameters().
};

struct Route {
  std::string_view method;  // A GET route also answers HEAD.
  std::string pattern;      // Such as "/sensors/{company}/readings".
  Right right = Right::admin;
  Handler handler = nullptr;
  std::string_view summary;
  RouteTraits traits{};
};

using Routes = std::vector<Route>;

// Every route. Of the patterns that match a path, the most literal one decides, whatever the method: so
// "/types/sensors/..." hides "/types/{type}/...".
Routes all_routes();

// For the route that drops a company, a table or a bucket. It answers with the outcome, and `count_name` for the count.
Task<Status> answer_drop(Context& context, BucketId owner, std::string_view count_name);

// The readers of uploads know gzip by its first bytes, so this only refuses other codings.
Status check_content_encoding(const Context& context);

void add_access_routes(Routes& routes);
void add_backup_routes(Routes& routes);
void add_bucket_routes(Routes& routes);
void add_company_routes(Routes& routes);
void add_profile_routes(Routes& routes);
void add_console_routes(Routes& routes);
void add_correction_routes(Routes& routes);
void add_datatype_routes(Routes& routes);
void add_monitoring_routes(Routes& routes);
void add_object_routes(Routes& routes);
void add_operation_routes(Routes& routes);
void add_ring_routes(Routes& routes);
void add_sensor_routes(Routes& routes);
void add_table_routes(Routes& routes);
void add_usage_routes(Routes& routes);

}  // namespace dendro
