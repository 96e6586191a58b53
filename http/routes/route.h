// The route table, and what a handler is given.
#pragma once

#include <boost/container/static_vector.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/await.h"
#include "base/runtime.h"
#include "coordinator/admin/admin.h"
#include "coordinator/admin/backups.h"
#include "coordinator/node.h"
#include "coordinator/objects/buckets.h"
#include "coordinator/objects/datatypes.h"
#include "coordinator/objects/objects.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/tables/tables.h"
#include "formats/parameters.h"
#include "formats/url.h"
#include "http/server/exchange.h"

namespace dendro {

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view text_type = "text/plain; charset=utf-8";

struct Operations;

// What the handlers on one loop work with.
struct Services {
  Loop& loop;
  Scope& scope;  // For tasks beside the handler's own.
  Objects objects;
  Datatypes datatypes;
  Buckets buckets;
  Tables tables;
  Sensors sensors;
  Companies companies;
  Admin admin;
  Backups backups;
  std::atomic<std::size_t>& buffered_bytes;  // Of the large values on their way through this node, on all loops.
  Operations& operations;                    // For the routes that run and watch the node.
};

// One request. It lasts until the handler returns.
struct Context : Services {
  struct Capture {
    std::string_view name;
    std::string value;
  };

  Workers& workers;  // On which the jobs of different tokens take turns.
  Exchange& exchange;
  Query query;
  boost::container::static_vector<Capture, 6> captures;
  const Permissions* caller = nullptr;  // Set before the handler runs. On an open node it allows everything.
  std::string_view token_id;            // Empty for the secret, and on an open node.
  std::atomic<std::size_t>* buffered_by_token = nullptr;  // Its part of buffered_bytes.

  // The decoded path segment that "{name}" matched, which is never empty; or `absent` if the route has none.
  std::string_view path(std::string_view name, std::string_view absent = {}) const;
  std::optional<std::string_view> header(std::string_view name) const { return exchange.request().headers.find(name); }
  // Tells a query whether to give up, because its client has gone.
  std::function<bool()> abandonment() const;

  // Both run `work` off the loop: what takes long, and what may wait for the disk, as a time zone's name does.
  template <class Work>
  auto compute(Work work) {
    return offload(loop, workers, Pool::bulk, std::move(work));
  }
  template <class Work>
  auto look_up(Work work) {
    return offload(loop, workers, Pool::lookup, std::move(work));
  }
};

// Responds, or returns an error. The gate then answers with it (http/routes/errors.h), or, if a streamed response
// has begun, cuts that off.
using Handler = Task<Status> (*)(Context&);

// On what the caller must have a route's right. Right::none with Check::path makes a route public.
enum class Check : std::uint8_t {
  path,     // The "{company}", "{table}" or "{bucket}" in the pattern; the cluster if it has none of them.
  cluster,  // The cluster, whatever the pattern has.
  handler   // Anything at all. The handler must then ask Context::caller about each resource that it touches or shows.
};

struct RouteTraits {
  Check check = Check::path;
  // Its work grows with the data, as that of a query, a listing or an export does. Callers take turns at such routes.
  bool query = false;
  // For /openapi.json: the parameters of its URL, and the media types of its body, with commas between.
  std::span<const Parameter> parameters{};
  std::string_view body{};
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

// Errc::not_found if there is no such bucket type.
Status require_type(const Context& context, std::string_view type);
// The bucket that "{type}" and "{bucket}" name, if that type exists.
Result<BucketId> bucket_in_path(const Context& context);

void add_access_routes(Routes& routes);
void add_backup_routes(Routes& routes);
void add_bucket_routes(Routes& routes);
void add_company_routes(Routes& routes);
void add_console_routes(Routes& routes);
void add_datatype_routes(Routes& routes);
void add_monitoring_routes(Routes& routes);
void add_object_routes(Routes& routes);
void add_ring_routes(Routes& routes);
void add_sensor_routes(Routes& routes);
void add_table_routes(Routes& routes);

}  // namespace dendro
