#pragma once

#include <boost/container/static_vector.hpp>

#include <vector>

#include "base/limits.h"
#include "ring/document/document.h"

namespace dendro {

// Distinct nodes, in order of preference.
using Replicas = boost::container::static_vector<NodeId, limits::replicas_max>;

// The first `n` replicas of each partition, or as many as the ring has nodes: the owners of that partition and those
// after it, passing over any node, and where possible any zone, already listed. A shorter list is a prefix of a longer.
std::vector<Replicas> preference_lists(const Ring& ring, std::size_t n);

}  // namespace dendro
