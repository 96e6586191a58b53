#include "coordinator/cluster/ring_driver.h"

#include <algorithm>

#include "ring/placement/changes.h"
#include "vnode/transfer.h"

namespace dendro {
namespace {

// Whether the stage of the change under way is complete, by the reports of the members that are up. A stage needs all
// of those, and a majority of each set of replicas, so a dead node blocks nothing.
bool stage_is_complete(const Topology& topology, const Keeper::Reports& reports) {
  const Document& document = topology.document();
  INVARIANT(document.change);
  const bool copying = document.change->stage == ChangeStage::copying;
  for (const Member& member : document.members) {
    const auto report = reports.find(member.id);
    if (report == reports.end()) continue;
    if (report->second.fence != document.fence || (copying && !report->second.copied)) return false;
  }
  const auto reported = [&](const Replicas& nodes) {
    return static_cast<std::size_t>(
        std::count_if(nodes.begin(), nodes.end(), [&](NodeId node) { return reports.contains(node); }));
  };
  return std::ranges::all_of(topology.moves(), [&](const Move& move) {
    return copying ? reported(move.after) >= majority_of(move.after.size())
                   : reported(move.before) >= old_replicas_needed(document, move);
  });
}

}  // namespace

bool leads(Shard& shard) {
  const std::vector<NodeId> voters = voters_of(shard.topology()->document());
  const auto first = std::ranges::find_if(voters, [&](NodeId voter) { return shard.peers.working(voter); });
  return first != voters.end() && *first == shard.self();
}

Task<Status> drive_ring_change(Shard& shard, Keeper& keeper, Proposer& proposer) {
  const auto topology = shard.topology();
  const Document& current = topology->document();
  std::vector<NodeId> departing;
  for (const Member& member : current.members) {
    if (is_departing(current, member) && shard.peers.up(member.id)) departing.push_back(member.id);
  }
  if ((!current.change && departing.empty()) || !leads(shard)) co_return ok;

  Keeper::Reports reports = co_await keeper.gather_reports();
  // A node that is stalled, or was given up for being sick, counts as down unless it has done its part.
  const bool copying = current.change && current.change->stage == ChangeStage::copying;
  std::erase_if(reports, [&](const auto& entry) {
    const auto& [node, report] = entry;
    const bool waited_for = current.given_up(node) ? shard.peers.well(node) : shard.peers.working(node);
    return !waited_for && (report.fence != current.fence || (copying && !report.copied));
  });
  const bool complete = current.change && stage_is_complete(*topology, reports);
  // A node may go only once it has handed off all that it held under the present ring.
  std::erase_if(departing, [&](NodeId node) {
    const auto report = reports.find(node);
    return report == reports.end() || report->second.fence != current.fence || !report->second.clean_since;
  });
  if (!complete && departing.empty()) co_return ok;
  // The fence names the stage that the reports were about, so a second leader cannot move the change on twice.
  DocumentEdit advance = [&](Document& document) {
    for (const NodeId node : departing) release(document, node);
    if (complete) advance_change(document, current.fence);
    return Status(ok);
  };
  CO_TRY(co_await proposer.propose(std::move(advance)));
  co_return ok;
}

}  // namespace dendro
