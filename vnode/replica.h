// A node's side of reads, writes and scans.
#pragma once

#include "base/counters.h"
#include "vnode/messages.h"
#include "vnode/site.h"

namespace dendro {

extern Counter replica_reads;
extern Counter replica_writes;

void serve_replica(Site& site);

}  // namespace dendro
