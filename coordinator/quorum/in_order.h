// For copies that a replica can merge only after the ones before them.
#pragma once

#include "coordinator/quorum/write.h"

namespace dendro {

// Has the replica that ordered a change pull the key from all the others. False if it could not reach them all.
Task<bool> gather_on(Shard& shard, const Key& key, const Ordered& ordered);

// As replicate(). If too few replicas can merge the copy, they first pull the key from the one that ordered it.
Task<Status> replicate_in_order(Shard& shard, const Key& key, const ChangeList& changes, const Write& write,
                                Attempts& attempts, const Ordered& ordered);

}  // namespace dendro
