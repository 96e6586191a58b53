#pragma once

#include "coordinator/cluster/consensus.h"
#include "vnode/background.h"

namespace dendro {

// Forgets the tombstones of the keys whose first replica this node is, once no copy of what they deleted can be left:
//   1. Every replica holds the tombstone, and no node holds a key that it does not own.
//   2. Every request that began before then has run out of time.
//   3. The fence moves, and every member passes it, so that no message from before then is accepted.
//   4. The floor rises, so that a data folder from before then is turned away.
// So nothing is reaped while a member is down or stalled, or the ring changes.
BackgroundJob reaping_job(Shard& shard, Keeper& keeper, Proposer& proposer);

}  // namespace dendro
