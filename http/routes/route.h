// The route table, and what a handler is given.
#pragma once

#include <boost/container/static_vector.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"
#include "coordinator/node.h"
#include "http/message/url.h"
#include "http/server/exchange.h"

namespace dendro {

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view text_type = "text/plain; charset=utf-8";

// What the handlers on one loop work with.
struct Services {
  Loop& loop;
  Workers& workers;
  Scope& scope;  // For tasks beside the handler's own.
  Objects objects;
  Sensors sensors;
  Companies companies;
  Admin admin;
  Backups backups;
  std::atomic<std::size_t>& buffered_bytes;  // Of the large values on their way through this node, on all loops.
};

// One request. It lasts until the handler returns.
struct Context : Services {
  struct Capture {
    std::string_view name;
    std::string value;
  };

  Exchange& exchange;
  Query query;
  boost::container::static_vector<Capture, 6> captures;

  // The decoded path segment that "{name}" matched, which is never empty; or `absent` if the route has none.
  std::string_view path(std::string_view name, std::string_view absent = {}) const;
  std::optional<std::string_view> header(std::string_view name) const { return exchange.request().headers.find(name); }
};

// Responds, or returns an error. The router then answers with it (http/routes/errors.h), or, if a streamed response
// has begun, cuts that off.
using Handler = Task<Status> (*)(Context&);

// What a caller must be allowed to do with the company or bucket in the path, or with the cluster if there is none.
enum class Right : std::uint8_t { none, read, write, admin };

struct Route {
  std::string_view method;  // A GET route also answers HEAD.
  std::string pattern;      // Such as "/sensors/{company}/readings".
  Right right = Right::admin;
  Handler handler = nullptr;
  std::string_view summary;
};

using Routes = std::vector<Route>;

// Every route. Of the patterns that match a path, the most literal one decides, whatever the method: so
// "/types/sensors/..." hides "/types/{type}/...".
Routes all_routes();

// The bucket that "{type}" and "{bucket}" name. Errc::not_found if there is no such type.
Result<BucketId> bucket_in_path(const Context& context);

void add_backup_routes(Routes& routes);
void add_bucket_routes(Routes& routes);
void add_company_routes(Routes& routes);
void add_object_routes(Routes& routes);
void add_ring_routes(Routes& routes);
void add_sensor_routes(Routes& routes);

}  // namespace dendro
