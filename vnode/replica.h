// A node's side of reads, writes and scans.
#pragma once

#include "vnode/messages.h"
#include "vnode/site.h"

namespace dendro {

void serve_replica(Site& site);

}  // namespace dendro
