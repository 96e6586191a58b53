#include "formats/admin/ring_json.h"

#include <algorithm>
#include <array>

#include "formats/admin/node_reply.h"
#include "formats/text/json.h"

namespace dendro {
namespace {

constexpr std::array<std::string_view, 4> state_names{"joining", "active", "leaving", "removing"};
constexpr std::array<std::string_view, 2> stage_names{"copying", "switching"};

template <class Enum, std::size_t Size>
Enum named(const std::array<std::string_view, Size>& names, const Json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) throw std::out_of_range("unknown name " + name.dump());
  return static_cast<Enum>(found - names.begin());
}

std::uint64_t from_hex(const std::string& digits) { return std::stoull(digits, nullptr, 16); }

// Each of these passes `visit` the names and members that JSON has as they are.
template <class Node, class Visit>
void node_fields(Node& node, Visit visit) {
  visit("address", node.member.address);
  visit("zone", node.member.zone);
  visit("replicas", node.replicas);
  visit("replicas_after", node.replicas_after);
  if (!node.report) return;
  visit("epoch", node.report->epoch);
  visit("stored_bytes", node.report->stored_bytes);
  visit("transfers_total", node.report->transfers_total);
  visit("transfers_done", node.report->transfers_done);
  visit("transferred_bytes", node.report->transferred_bytes);
  visit("handing_off", node.report->handing_off);
  visit("waiting_for", node.report->waiting_for);
}

template <class Plan, class Visit>
void plan_fields(Plan& plan, Visit visit) {
  visit("moves", plan.moves);
  visit("bytes", plan.bytes);
  visit("partitions_after", plan.partitions_after);
}

auto writer(Json& json) {
  return [&json](const char* name, const auto& member) { json[name] = member; };
}

auto reader(const Json& json) {
  return [&json](const char* name, auto& member) { json.at(name).get_to(member); };
}

Json write_nodes(const std::vector<NodeStatus>& nodes) {
  Json list = Json::array();
  for (const NodeStatus& node : nodes) {
    Json json{{"id", fmt::format("{:016x}", static_cast<std::uint64_t>(node.member.id))},
              {"state", name_of(node.member.state)},
              {"up", node.report.has_value()}};
    node_fields(node, writer(json));
    if (node.report) {
      json["sick"] = node.ailment == Ailment::none ? Json() : Json(name_of(node.ailment));
      json["clock_skew_ms"] = std::chrono::round<std::chrono::milliseconds>(node.clock_skew).count();
    }
    list.push_back(std::move(json));
  }
  return list;
}

std::vector<NodeStatus> read_nodes(const Json& list) {
  std::vector<NodeStatus> nodes;
  for (const Json& json : list) {
    NodeStatus& node = nodes.emplace_back();
    node.member.id = NodeId{from_hex(json.at("id"))};
    node.member.state = named<MemberState>(state_names, json.at("state"));
    if (json.at("up").get<bool>()) node.report.emplace();
    node_fields(node, reader(json));
    if (const Json sick = json.value("sick", Json()); !sick.is_null())
      node.ailment = named<Ailment>(ailment_names, sick);
    node.clock_skew = std::chrono::milliseconds(json.value("clock_skew_ms", std::int64_t{0}));
  }
  return nodes;
}

Json write_status(const RingStatus& status) {
  return {{"epoch", status.epoch},
          {"partitions", status.partitions},
          {"format_level", status.level},
          {"stage", status.stage ? Json(name_of(*status.stage)) : Json()},
          {"failures_tolerated", failures_tolerated(status)},
          {"nodes", write_nodes(status.nodes)}};
}

RingStatus read_status(const Json& json) {
  RingStatus status{.epoch = json.at("epoch"),
                    .partitions = json.at("partitions"),
                    .nodes = read_nodes(json.at("nodes")),
                    .level = json.value("format_level", first_level)};
  if (!json.at("stage").is_null()) status.stage = named<ChangeStage>(stage_names, json.at("stage"));
  return status;
}

RebalancePlan read_plan(const Json& json) {
  RebalancePlan plan{.status = read_status(json)};
  plan_fields(plan, reader(json));
  return plan;
}

Location read_location(const Json& json) {
  const std::string digits = json.at("position");
  const Position position{from_hex(digits.substr(0, 16)), from_hex(digits.substr(16, 16)),
                          static_cast<std::uint32_t>(from_hex(digits.substr(32)))};
  return {position, json.at("partition"), read_nodes(json.at("replicas"))};
}

}  // namespace

std::string_view name_of(MemberState state) { return state_names.at(static_cast<std::size_t>(state)); }
std::string_view name_of(ChangeStage stage) { return stage_names.at(static_cast<std::size_t>(stage)); }

std::string json_of(const RingStatus& status) { return json_line(write_status(status)); }

std::string json_of(const RebalancePlan& plan) {
  Json json = write_status(plan.status);
  plan_fields(plan, writer(json));
  return json_line(json);
}

std::string json_of(const Location& location) {
  return json_line({{"position", location.position.hex()},
                    {"partition", location.partition},
                    {"replicas", write_nodes(location.replicas)}});
}

Result<RingStatus> parse_ring_status(std::string_view json) { return read_reply(json, read_status); }
Result<RebalancePlan> parse_rebalance_plan(std::string_view json) { return read_reply(json, read_plan); }
Result<Location> parse_location(std::string_view json) { return read_reply(json, read_location); }

std::size_t failures_tolerated(const RingStatus& status) {
  const std::size_t holders =
      std::ranges::count_if(status.nodes, [](const NodeStatus& node) { return node.replicas > 0; });
  const std::size_t copies = std::clamp<std::size_t>(holders, 1, limits::replicas_default);
  return (copies - 1) / 2;
}

}  // namespace dendro
