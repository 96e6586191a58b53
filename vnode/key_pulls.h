// Pulls of one key among its owners, for copies that a replica can merge only after the ones before them.
#pragma once

#include "vnode/shard.h"

namespace dendro {

// Has `replica` pull the key from all the other owners. False if it could not reach them all.
Task<bool> gather_on(Shard& shard, const Key& key, NodeId replica);
// Has all the other owners pull the key from `replica`. False if some could not.
Task<bool> spread_from(Shard& shard, const Key& key, NodeId replica);

}  // namespace dendro
