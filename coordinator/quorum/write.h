// The quorum write, for values of every kind.
#pragma once

#include <optional>
#include <span>

#include "coordinator/quorum/attempts.h"
#include "coordinator/quorum/change_list.h"

namespace dendro {

struct Write {
  const Quorums& quorums;
  bool frees_space = false;
  bool repeatable = true;  // If not, no second replica orders it once the first may have.
};

// A change that one replica has put in order and synced.
struct Ordered {
  std::string copy;
  NodeId replica{};
  std::uint64_t fence = 0;
};

// Has the first replica that is able to order a change to the key. `change` is told whether an earlier replica may
// have ordered it too.
Task<Result<Ordered>> order(Shard& shard, const Key& key, const Write& write,
                            const std::function<std::string(bool repeated)>& change, Attempts& attempts);

// Merges one copy into each key, on a quorum of its replicas, and returns their remarks.
Task<Result<std::vector<std::string>>> replicate(Shard& shard, const ChangeList& changes, const Write& write,
                                                 Attempts& attempts, const Ordered* ordered = nullptr);

}  // namespace dendro
