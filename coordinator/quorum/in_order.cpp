#include "coordinator/quorum/in_order.h"

#include "vnode/pull.h"

namespace dendro {
namespace {

// Real digests are odd, so a pull with this one is never passed over.
constexpr std::uint64_t unknown_digest = 2;

Task<bool> pull_key(Shard& shard, Key key, NodeId target, NodeId source) {
  if (!shard.peers.up(target) || !shard.peers.up(source)) co_return false;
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

Task<bool> gather_on(Shard& shard, const Key& key, const Ordered& ordered) {
  return exchange_with_owners(shard, key, ordered.replica, false);
}

Task<Status> replicate_in_order(Shard& shard, const Key& key, const ChangeList& changes, const Write& write,
                                Attempts& attempts, const Ordered& ordered) {
  const auto merged = co_await replicate(shard, changes, write, attempts, &ordered);
  if (merged) co_return ok;
  if (attempts.expired()) co_return merged.error();
  co_await exchange_with_owners(shard, key, ordered.replica, true);
  CO_TRY(co_await replicate(shard, changes, write, attempts, &ordered));
  co_return ok;
}

}  // namespace dendro
