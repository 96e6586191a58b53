#pragma once

#include "coordinator/cluster/consensus.h"

namespace dendro {

// Raises the document's format level to the latest that every member knows, on the node that leads:
//   1. Every member says which level it knows. Until all know a later one, nothing changes, and any of them can still
//      go back to its older release.
//   2. Every member marks its data folder with that level, so that no older release will start on it.
//   3. The document takes the level, unless a node has joined since step 1. From then on, a node must know it to join.
// So when a node first sees the new level, no member can be running a release that would misread it, now or later.
// A member that is down holds the level back until it returns, or a rebalance has taken it out. To declare it dead is
// not enough, as it may come back before that, and would then hold up the ring change that it cannot read.
Task<Status> raise_level(Shard& shard, Proposer& proposer, Level known_here);

// A member's part in steps 1 and 2.
Task<Result<Level>> answer_level(Shard& shard, const LevelRequest& request, Level known_here);

}  // namespace dendro
