#pragma once

#include "coordinator/cluster/consensus.h"

namespace dendro {

// True on the first voter that is up and not stalled, as far as this node knows. Two nodes may think so at once.
bool leads(Shard& shard);

// Moves ring changes from stage to stage, and lets leaving nodes go. It runs on every node and acts on the one that
// leads, so a change outlives the node that began it.
//   1. Copying ends once a majority of each new set of replicas has merged in the old. Every majority of the new ring
//      then meets each write that a majority acknowledged, so reads can move there.
//   2. Switching ends once a majority of each old set has the new fence. No majority of the old ring can then answer a
//      coordinator that is behind, so writes can leave it.
Task<Status> drive_ring_change(Shard& shard, Keeper& keeper, Proposer& proposer);

}  // namespace dendro
