#include "coordinator/cluster/level_driver.h"

#include <algorithm>

#include "base/log.h"
#include "coordinator/cluster/ring_driver.h"
#include "storage/store/meta.h"

namespace dendro {
namespace {

std::vector<NodeId> ids_of_members(const Document& document) {
  std::vector<NodeId> nodes;
  for (const Member& member : document.members) nodes.push_back(member.id);
  return nodes;
}

// The latest level that all of the nodes know.
Task<Result<Level>> common_level(Shard& shard, const std::vector<NodeId>& nodes, LevelRequest request) {
  Fanout<LevelRequest> fanout(shard);
  for (const NodeId node : nodes) fanout.send(node, request);
  Level common = newest_level;
  while (fanout.outstanding() > 0) {
    const auto arrival = co_await fanout.next();
    if (!arrival.reply && arrival.reply.error().code != Errc::invalid) co_return arrival.reply.error();
    common = std::min(common, arrival.reply ? *arrival.reply : first_level);
  }
  co_return common;
}

}  // namespace

Task<Status> raise_level(Shard& shard, Proposer& proposer, Level known_here) {
  const auto topology = shard.topology();
  if (topology->document().level >= known_here || !leads(shard)) co_return ok;
  const std::vector<NodeId> nodes = ids_of_members(topology->document());
  if (!std::ranges::all_of(nodes, [&](NodeId node) { return shard.peers.working(node); })) co_return ok;

  LevelRequest request;
  CO_TRY_ASSIGN(const Level level, co_await common_level(shard, nodes, request));
  if (level <= topology->document().level) co_return ok;

  request.commit_to = level;
  CO_TRY_ASSIGN(const Level marked, co_await common_level(shard, nodes, request));
  if (marked < level) co_return ok;  // A node has gone back to an older release.

  DocumentEdit raise = [&](Document& document) {
    if (ids_of_members(document) == nodes) document.level = std::max(document.level, level);
    return Status(ok);
  };
  CO_TRY_ASSIGN(const Document agreed, co_await proposer.propose(std::move(raise)));
  if (agreed.level >= level) log_info("every node knows format level {}, so the cluster now uses it", level);
  co_return ok;
}

Task<Result<Level>> answer_level(Shard& shard, const LevelRequest& request, Level known_here) {
  if (request.commit_to > first_level && request.commit_to <= known_here) {
    const auto mark = [&] { return raise_format(shard.store.engine(), request.commit_to); };
    CO_TRY(co_await offload(shard.loop, shard.workers, Pool::write, mark));
  }
  co_return known_here;
}

}  // namespace dendro
