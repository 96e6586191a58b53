#pragma once

#include "coordinator/cluster/keeper.h"
#include "coordinator/node.h"

namespace dendro {

// Has a member stage this node, and adopts the document. It keeps trying for a while, as the nodes of a new cluster are
// often started together.
Task<Status> join_cluster(Shard& shard, Keeper& keeper, const NodeOptions& options);

// That member's edit of the document.
Status admit_newcomer(Document& document, const JoinRequest& request);

}  // namespace dendro
