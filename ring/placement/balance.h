// The search behind claim(), on numbered nodes.
#pragma once

#include <vector>

#include "base/limits.h"
#include "ring/placement/lookahead.h"

namespace dendro {

using Holders = NodeRow<limits::replicas_default>;

struct BalanceProblem {
  std::vector<NodeIndex> zone_of;  // One for each node. There are more nodes than replicas.
  std::vector<NodeIndex> owners;   // Where the search starts. Each node owns a partition, and always will.
  std::vector<Holders> holders;    // For each partition, the nodes that need not receive it.
};

// True if every node is within two copies of its fair share.
bool is_balanced(const BalanceProblem& problem);

// Owners under which, in this order of importance: every node is within two copies of its fair share; at most 1.3
// times the least possible number of copies moves; shares are exact; few copies move.
std::vector<NodeIndex> balance(const BalanceProblem& problem);

}  // namespace dendro
