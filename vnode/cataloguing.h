#pragma once

#include "vnode/background.h"

namespace dendro {

// Builds the node's SeriesCatalogue: at its start, after its engine has recovered, and when the ring has changed.
BackgroundJob catalogue_job(Shard& shard);

}  // namespace dendro
