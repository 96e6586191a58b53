#pragma once

#include "coordinator/cluster/consensus.h"

namespace dendro {

// Whether the stage of the change under way is complete, by the reports of the members that are up. A stage needs all
// of those, and a majority of each set of replicas, so a dead node blocks nothing.
bool stage_is_complete(const Topology& topology, const Keeper::Reports& reports);

// True on the first voter that is up, as far as this node knows. Two nodes may think so at once.
bool leads(Site& site);

// Moves ring changes from stage to stage, and lets leaving nodes go. It runs on every node and acts on the one that
// leads, so a change outlives the node that began it. Never returns.
Task<> drive_ring_changes(Site& site, Keeper& keeper, Proposer& proposer);

}  // namespace dendro
