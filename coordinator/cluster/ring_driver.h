#pragma once

#include "coordinator/cluster/consensus.h"

namespace dendro {

// True on the first voter that is up, as far as this node knows. Two nodes may think so at once.
bool leads(Shard& shard);

// Moves ring changes from stage to stage, and lets leaving nodes go. It runs on every node and acts on the one that
// leads, so a change outlives the node that began it.
Task<Status> drive_ring_change(Shard& shard, Keeper& keeper, Proposer& proposer);

}  // namespace dendro
