#include "http/routes/admin/monitoring.h"

#include "formats/text/json.h"
#include "http/routes/server_state.h"
#include "service/admin/cluster.h"

namespace dendro {
namespace {

constexpr std::chrono::hours certificate_notice{14 * 24};

// Anybody may read them, so they name no customer, and nodes only to a caller who may read the cluster.
std::vector<std::string> problems_of(const Health& health, const Context& context) {
  std::vector<std::string> problems;
  const auto note = [&](bool holds, std::string text) {
    if (holds) problems.push_back(std::move(text));
  };
  note(health.members_up < health.members,
       fmt::format("{} of {} nodes cannot be reached", health.members - health.members_up, health.members));
  note(health.under_replicated > 0, fmt::format("{} of {} partitions have fewer copies than they should",
                                                health.under_replicated, health.partitions));
  note(health.without_quorum > 0,
       fmt::format("{} of {} partitions have too few copies to be served", health.without_quorum, health.partitions));
  const bool may_name = context.session.allows(Right::read, Resource::cluster());
  for (const MemberHealth& member : health.up) {
    const std::string name = !may_name ? std::string(member.is_self ? "this node" : "another node")
                                       : member.address + (member.is_self ? " (this node)" : "");
    // The lines below tell of this node's other ailments.
    note(member.ailment != Ailment::none && (!member.is_self || Diagnosis{member.ailment}.keeps_waiting()),
         fmt::format("{} {}", name, describe(member.ailment)));
    note(std::chrono::abs(member.clock_skew) >= skew_reported,
         fmt::format("the clock of {} is {}", name, describe_skew(member.clock_skew)));
  }
  note(health.clocks_in_doubt, "too few nodes are up to tell whose clock is right");
  note(health.rebuilding, "this node is getting back what its disk lost");
  note(health.catching_up && !health.rebuilding, "this node may lack some copies, and is catching up with the others");
  note(health.damaged, "this node's disk is damaged");
  note(!health.accepts_writes, "this node's disk is nearly full, or failing, so it takes no writes");
  for (const JobReport& job : health.jobs)
    note(job.overdue, fmt::format("the background job {} is overdue: see this node's log", job.name));
  if (const auto& tls = context.server.credentials.tls) {
    note(std::chrono::seconds(tls->expiry()) - std::chrono::floor<std::chrono::seconds>(Duration(context.now())) <
             certificate_notice,
         "this node's certificate has less than 14 days left");
  }
  return problems;
}

// These are the customers' affair, and leave the status as it is.
std::vector<std::string> warnings_of(const QuotaCounts& quotas) {
  std::vector<std::string> warnings;
  if (quotas.near > 0) warnings.push_back(fmt::format("quotas that are nearly used up: {}", quotas.near));
  if (quotas.reached > 0) warnings.push_back(fmt::format("quotas that are used up: {}", quotas.reached));
  return warnings;
}

// A 503 makes a load balancer drop the node, so it is only for one that can serve nothing at all.
Task<Status> get_health(Context& context) {
  const Health health = context.session.service().health();
  const std::vector<std::string> problems = problems_of(health, context);
  const bool serves = health.without_quorum < health.partitions;
  CO_TRY_ASSIGN(const auto strict, context.query.boolean("strict"));
  const Json reply{{"status", !serves            ? "unavailable"
                              : problems.empty() ? "ok"
                                                 : "degraded"},
                   {"problems", problems},
                   {"warnings", warnings_of(health.quotas)},
                   {"nodes", health.members},
                   {"nodes_up", health.members_up},
                   {"nodes_sick", health.members_sick},
                   {"partitions", health.partitions},
                   {"copies", health.copies},
                   {"under_replicated", health.under_replicated},
                   {"without_quorum", health.without_quorum},
                   {"rebalancing", health.ring_changing}};
  context.exchange.add_header("Cache-Control", "no-store");
  context.exchange.respond(serves && (strict != true || problems.empty()) ? 200 : 503, json_type, json_line(reply));
  co_return ok;
}

void write_replicas(JsonWriter& json, const service::PartitionMap::Partitions& partitions) {
  json.open_array();
  for (const std::vector<NodeId>& replicas : partitions) {
    json.open_array();
    for (const NodeId node : replicas) json.value(fmt::format("{:016x}", static_cast<std::uint64_t>(node)));
    json.close_array();
  }
  json.close_array();
}

Task<Status> get_partitions(Context& context) {
  CO_TRY_ASSIGN(const service::PartitionMap map, service::partition_map(context.session));
  co_return context.respond_json(200, [&](JsonWriter& json) {
    write_replicas(json.member("epoch", map.epoch).key("replicas"), map.now);
    json.key("replicas_after");
    if (map.after) {
      write_replicas(json, *map.after);
    } else {
      json.value(nullptr);
    }
  });
}

Task<Status> get_openapi(Context& context) {
  static const std::string description = describe_routes(context.server.routes);
  context.exchange.respond(200, json_type, description);
  co_return ok;
}

constexpr std::array<Parameter, 1> health_parameters{
    {{"strict", "", "Answer 503 unless the status is ok", Parameter::Kind::boolean}}};

}  // namespace

void add_monitoring_routes(Routes& routes) {
  routes.push_back({"GET",
                    "/health",
                    Right::none,
                    get_health,
                    "Says whether the node serves, and whether all copies exist",
                    {.parameters = health_parameters}});
  routes.push_back({"GET", "/metrics", Right::read, get_metrics, "This node's metrics, for Prometheus"});
  routes.push_back({"GET", "/openapi.json", Right::none, get_openapi, "Describes these routes"});
  routes.push_back({"GET", "/ring/partitions", Right::read, get_partitions, "Lists the replicas of each partition"});
}

}  // namespace dendro
