// A node's side of reads, writes and scans.
#pragma once

#include "base/counters.h"
#include "vnode/messages.h"
#include "vnode/shard.h"

namespace dendro {

extern Counter replica_reads;
extern Counter replica_writes;

void serve_replica(Shard& shard);

}  // namespace dendro
