// The routes behind `dendro ring`.
#include <array>

#include "formats/admin/ring_json.h"
#include "http/routes/route.h"
#include "service/admin/cluster.h"

namespace dendro {
namespace {

Task<Status> status(Context& context) {
  CO_TRY_ASSIGN(const RingStatus ring, co_await service::ring_status(context.session));
  context.exchange.respond(200, json_type, json_of(ring));
  co_return ok;
}

Task<Status> locate(Context& context) {
  const std::string_view type = context.query.find("type").value_or(default_type);
  CO_TRY_ASSIGN(const Key key, Key::make(type, context.path("bucket"), context.path("key")));
  CO_TRY_ASSIGN(const Location location, co_await service::locate_key(context.session, key));
  context.exchange.respond(200, json_type, json_of(location));
  co_return ok;
}

Task<Status> rebalance(Context& context) {
  constexpr std::array<std::string_view, 1> parameters{"partitions"};
  CO_TRY(context.query.allow_only(parameters));
  CO_TRY_ASSIGN(const auto partitions, context.query.number("partitions"));
  const bool apply = context.exchange.request().method == "POST";
  CO_TRY_ASSIGN(const RebalancePlan plan, co_await service::rebalance(context.session, partitions, apply));
  context.exchange.respond(200, json_type, json_of(plan));
  co_return ok;
}

template <Departure How>
Task<Status> stage(Context& context) {
  constexpr std::array<std::string_view, 2> parameters{"node", "with"};
  const auto wanted = std::span(parameters).first(How == Departure::replace ? 2 : 1);
  CO_TRY(context.query.allow_only(wanted));
  for (const std::string_view name : wanted) {
    if (!context.query.find(name))
      co_return error(Errc::invalid, "the parameter {} must give a node's HOST:PORT", name);
  }
  const std::string node(*context.query.find("node"));
  const std::string replacement(context.query.find("with").value_or(""));
  CO_TRY(co_await service::stage_departure(context.session, How, node, replacement));
  co_return co_await status(context);
}

}  // namespace

void add_ring_routes(Routes& routes) {
  routes.push_back({"GET", "/ring/status", Right::read, status, "Shows the nodes and their shares"});
  routes.push_back({"GET",
                    "/ring/locate/{bucket}/{key}",
                    Right::read,
                    locate,
                    "Shows which nodes hold a key",
                    {.check = Check::cluster}});
  routes.push_back({"GET", "/ring/rebalance", Right::read, rebalance, "Plans a rebalance"});
  routes.push_back({"POST", "/ring/rebalance", Right::admin, rebalance, "Starts a rebalance"});
  routes.push_back({"POST", "/ring/leave", Right::admin, stage<Departure::leave>, "Stages a running node to leave"});
  routes.push_back({"POST", "/ring/remove", Right::admin, stage<Departure::remove>, "Stages a dead node's removal"});
  routes.push_back({"POST", "/ring/replace", Right::admin, stage<Departure::replace>, "Stages a node's replacement"});
}

}  // namespace dendro
