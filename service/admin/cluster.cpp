#include "service/admin/cluster.h"

#include <algorithm>

#include "formats/admin/operation_json.h"
#include "ring/placement/topology.h"
#include "service/objects/object_calls.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

PartitionMap::Partitions replicas_in(const Placement& ring) {
  PartitionMap::Partitions partitions;
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    const Replicas replicas = ring.replicas(start_of_partition(partition, ring.partitions()), limits::replicas_default);
    partitions.emplace_back(replicas.begin(), replicas.end());
  }
  return partitions;
}

}  // namespace

Task<Result<RingStatus>> ring_status(Session& session) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  co_return co_await Admin(*cluster).status();
}

Task<Result<Location>> locate_key(Session& session, const Key& key) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  co_return co_await Admin(*cluster).locate(key);
}

Result<PartitionMap> partition_map(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  const auto topology = Vitals(*cluster).topology();
  PartitionMap map{.epoch = topology->document().epoch, .now = replicas_in(topology->current())};
  if (topology->target() != nullptr) map.after = replicas_in(*topology->target());
  return map;
}

Task<Result<NodeFigures>> node_figures(Session& session) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  Vitals vitals(*cluster);
  CO_TRY_ASSIGN(NodeReport report, co_await vitals.report());
  co_return NodeFigures{vitals.health(), std::move(report), session.commons().buffered_bytes};
}

Result<Activity> node_activity(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  Activity activity{.counts = session.commons().recent.read(session.loop()),
                    .read_times = object_reads.time.totals(),
                    .write_times = object_writes.time.totals()};
  const Admin admin(*cluster);
  const auto topology = Vitals(*cluster).topology();
  for (const Member& member : topology->document().members) {
    const std::size_t partitions = std::ranges::count(topology->document().ring.owners, member.id);
    activity.nodes.push_back({member.address, member.id == admin.self(), admin.is_up(member.id), partitions});
  }
  return activity;
}

Task<Result<RebalancePlan>> rebalance(Session& session, std::optional<std::uint64_t> partitions, bool apply) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(apply ? Right::admin : Right::read, Resource::cluster()));
  std::optional<std::uint32_t> count;
  if (partitions) CO_TRY(check_partition_count(count.emplace(std::min<std::uint64_t>(*partitions, UINT32_MAX))));
  Admin admin(*cluster);
  if (!apply) co_return co_await admin.rebalance(count, false);
  SettingChange change{"ring rebalance", count ? fmt::format("to {} partitions", *count) : ""};
  co_return co_await recorded(session, std::move(change), admin.rebalance(count, true));
}

Task<Status> stage_departure(Session& session, Departure how, const std::string& address,
                             const std::string& replacement) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  Admin admin(*cluster);
  SettingChange change{how == Departure::leave    ? "ring leave"
                       : how == Departure::remove ? "ring remove"
                                                  : "ring replace",
                       how == Departure::replace ? address + " with " + replacement : address};
  co_return co_await recorded(session, std::move(change), admin.stage(how, address, replacement));
}

Result<std::int64_t> undo_for(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::read, Resource::cluster()));
  return Vitals(*cluster).topology()->document().undo_for;
}

Task<Status> set_undo_for(Session& session, std::int64_t length) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  Admin admin(*cluster);
  SettingChange change{"settings", "undo_for " + duration_text(length)};
  co_return co_await recorded(session, std::move(change), admin.set_undo_for(length));
}

}  // namespace dendro::service
