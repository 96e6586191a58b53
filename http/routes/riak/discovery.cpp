// What Riak's clients ask about the server: its resources, its figures and where a key lives. Also what it lacks.
#include <fmt/format.h>

#include "formats/text/json.h"
#include "http/routes/riak/riak_routes.h"
#include "service/admin/cluster.h"
#include "service/objects/objects.h"

namespace dendro {
namespace {

// Clients turn features on by this.
constexpr const char* protocol_version = "3.2.0";

constexpr std::array<std::pair<const char*, const char*>, 12> resources{{{"bucket_type", "/types"},
                                                                         {"buckets", "/buckets"},
                                                                         {"counter", "/buckets"},
                                                                         {"crdt", "/types"},
                                                                         {"index", "/buckets"},
                                                                         {"keylist", "/buckets"},
                                                                         {"link_walker", "/riak"},
                                                                         {"object", "/buckets"},
                                                                         {"ping", "/ping"},
                                                                         {"preflist", "/buckets"},
                                                                         {"props", "/buckets"},
                                                                         {"stats", "/stats"}}};

Task<Status> list_resources(Context& context) {
  Json json;
  std::string links;
  std::string page = "<!DOCTYPE html><title>Dendro</title><p><a href=\"ui\">The console</a></p><ul>";
  for (const auto& [name, path] : resources) {
    const std::string relation = std::string("riak_kv_wm_") + name;
    json[relation] = path;
    links += fmt::format("{}<{}>; rel=\"{}\"", links.empty() ? "" : ",", path, relation);
    page += fmt::format("<li><a href=\".{}\">{}</a></li>", path, relation);
  }
  context.exchange.add_header("Link", links);
  context.exchange.add_header("Vary", "Accept");
  constexpr std::array<std::string_view, 2> offers{"text/html", json_type};
  const bool as_json = negotiate(context.header("Accept"), offers) == 1;
  context.exchange.respond(200, offers.at(as_json ? 1 : 0), as_json ? json_line(json) : page + "</ul>\n");
  co_return ok;
}

void add_times(Json& stats, const std::string& prefix, const Histogram::Totals& totals) {
  stats[prefix + "mean"] = totals.sum_ns / 1000 / std::max<std::uint64_t>(totals.count, 1);
  for (const auto& [name, quantile] : {std::pair{"median", 0.5}, {"95", 0.95}, {"99", 0.99}, {"100", 1.0}}) {
    stats[prefix + name] = totals.quantile_us(quantile);
  }
}

void add_members(Json& stats, const std::vector<service::Activity::Node>& nodes) {
  stats["connected_nodes"] = Json::array();
  std::vector<std::string> ownership;
  std::size_t partitions = 0;
  for (const auto& node : nodes) {
    if (node.is_self) {
      stats["nodename"] = node.address;
    } else if (node.is_up) {
      stats["connected_nodes"].push_back(node.address);
    }
    stats["ring_members"].push_back(node.address);
    ownership.push_back(fmt::format("{{'{}',{}}}", node.address, node.partitions));
    partitions += node.partitions;
  }
  stats["ring_ownership"] = fmt::format("[{}]", fmt::join(ownership, ","));
  stats["ring_num_partitions"] = stats["ring_creation_size"] = partitions;
}

// Every caller is told the versions, as a client cannot work without them.
Task<Status> show_stats(Context& context) {
  Json stats{{"riak_kv_version", protocol_version},
             {"riak_core_version", protocol_version},
             {"storage_backend", "riak_kv_eleveldb_backend"}};
  if (const auto activity = service::node_activity(context.session)) {
    add_members(stats, activity->nodes);
    for (const auto& [name, total, recent] : activity->counts) {
      stats[name] = recent;
      stats[std::string(name) + "_total"] = total;
    }
    add_times(stats, "node_get_fsm_time_", activity->read_times);
    add_times(stats, "node_put_fsm_time_", activity->write_times);
  }
  context.exchange.respond(200, json_type, json_line(stats));
  co_return ok;
}

Task<Status> show_preflist(Context& context) {
  CO_TRY_ASSIGN(const Key key, key_in_bucket(context, context.path("key")));
  CO_TRY_ASSIGN(const auto replicas, service::preference_list(context.session, key));
  co_return context.respond_json(200, [&](JsonWriter& json) {
    json.key("preflist").open_array();
    for (const auto& [partition, address] : replicas) {
      json.open_object().member("node", address).member("partition", partition).member("primary", true).close_object();
    }
    json.close_array();
  });
}

Task<Status> refuse_feature(Context& context) {
  context.exchange.respond(501, text_type,
                           "Dendro has no MapReduce, link walking or search; use indexes, listings and batches\n");
  co_return ok;
}

void add_refusals(Routes& routes) {
  const auto refuse = [&](const std::string& pattern, std::initializer_list<const char*> methods) {
    for (const char* method : methods)
      routes.push_back({method, pattern, Right::none, refuse_feature, "Not implemented"});
  };
  for (const char* pattern : {"/mapred", "/solr/{index}/{action}", "/search/query/{index}"})
    refuse(pattern, {"GET", "POST"});
  for (const char* pattern : {"/search/index", "/search/index/{index}", "/search/schema/{schema}"}) {
    refuse(pattern, {"GET", "PUT", "DELETE"});
  }
  for (std::string key : {"/buckets/{bucket}/keys/{key}", "/riak/{bucket}/{key}"}) {
    for (const char* step : {"/{step}", "/{step2}", "/{step3}", "/{step4}"}) refuse(key += step, {"GET", "POST"});
  }
  refuse("/types/{type}/buckets/{bucket}/keys/{key}/{step}", {"GET", "POST"});
}

}  // namespace

void add_discovery_routes(Routes& routes) {
  routes.push_back({"GET", "/", Right::none, list_resources, "Lists the resources, for Riak's clients"});
  routes.push_back({"GET",
                    "/stats",
                    Right::none,
                    show_stats,
                    "Shows the node's figures, under Riak's names",
                    {.check = Check::handler}});
  for (const std::string bucket : bucket_patterns) {
    routes.push_back(
        {"GET", bucket + "/keys/{key}/preflist", Right::read, show_preflist, "Shows which nodes hold a key"});
  }
  add_refusals(routes);
}

}  // namespace dendro
