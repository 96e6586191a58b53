#include "coordinator/quorum/in_order.h"

#include "vnode/pull.h"

namespace dendro {
namespace {

// Real digests are odd, so a pull with this one is never passed over.
constexpr std::uint64_t unknown_digest = 2;

Task<bool> pull_key(Site& site, Key key, NodeId target, NodeId source) {
  if (!site.peers.up(target) || !site.peers.up(source)) co_return false;
  PullRequest request{source, {{std::move(key), unknown_digest}}, true};
  const auto pulled = co_await catch_up(site, target, std::move(request), site.topology()->fence());
  co_return static_cast<bool>(pulled);
}

// True if all pulls succeed.
Task<bool> exchange_with_owners(Site& site, const Key& key, NodeId centre, bool outward) {
  TaskGroup<bool> pulls(site.scope);
  for (const NodeId node : site.topology()->owners(key)) {
    if (node != centre) pulls.start(outward ? pull_key(site, key, node, centre) : pull_key(site, key, centre, node));
  }
  bool all = true;
  while (pulls.running() > 0) {
    const bool pulled = co_await pulls.next();
    all = all && pulled;
  }
  co_return all;
}

}  // namespace

Task<bool> gather_on(Site& site, const Key& key, const Ordered& ordered) {
  return exchange_with_owners(site, key, ordered.replica, false);
}

Task<Status> replicate_in_order(Site& site, const Key& key, const ChangeList& changes, const Write& write,
                                Attempts& attempts, const Ordered& ordered) {
  const auto merged = co_await replicate(site, changes, write, attempts, &ordered);
  if (merged) co_return ok;
  if (attempts.expired()) co_return merged.error();
  co_await exchange_with_owners(site, key, ordered.replica, true);
  CO_TRY(co_await replicate(site, changes, write, attempts, &ordered));
  co_return ok;
}

}  // namespace dendro
