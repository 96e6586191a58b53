#include "vnode/key_pulls.h"

#include "vnode/pull.h"

namespace dendro {
namespace {

// Real digests are odd, so a pull with this one is never passed over.
constexpr std::uint64_t unknown_digest = 2;

Task<bool> pull_key(Shard& shard, Key key, NodeId target, NodeId source) {
  const auto fit = [&](NodeId node) {
    return shard.peers.up(node) && !(shard.peers.passed_over(node) && shard.peers.diagnosis(node).keeps_waiting());
  };
  if (!fit(target) || !fit(source)) co_return false;
  PullRequest request{source, {{std::move(key), unknown_digest}}, true};
  const auto pulled = co_await catch_up(shard, target, std::move(request), shard.topology()->fence());
  co_return static_cast<bool>(pulled);
}

// True if all pulls succeed.
Task<bool> exchange_with_owners(Shard& shard, const Key& key, NodeId centre, bool outward) {
  TaskGroup<bool> pulls(shard.scope);
  for (const NodeId node : shard.topology()->owners(key)) {
    if (node != centre) pulls.start(outward ? pull_key(shard, key, node, centre) : pull_key(shard, key, centre, node));
  }
  bool all = true;
  while (pulls.running() > 0) {
    const bool pulled = co_await pulls.next();
    all = all && pulled;
  }
  co_return all;
}

}  // namespace

Task<bool> gather_on(Shard& shard, const Key& key, NodeId replica) {
  return exchange_with_owners(shard, key, replica, false);
}

Task<bool> spread_from(Shard& shard, const Key& key, NodeId replica) {
  return exchange_with_owners(shard, key, replica, true);
}

}  // namespace dendro
