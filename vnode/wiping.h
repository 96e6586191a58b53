#pragma once

#include "vnode/anti_entropy.h"

namespace dendro {

// A deleted value stays in the journal and in the database's files until those happen to be rewritten. After a purge,
// this rewrites them. If the node may have missed some of the deletions, it does so again once it has caught up.
BackgroundJob wiping_job(Shard& shard, const AntiEntropy& anti_entropy);

}  // namespace dendro
