// Which node owns which partition. Pure: the same input gives the same ring on every node and platform.
#pragma once

#include <map>
#include <span>

#include "ring/document/document.h"

namespace dendro {

// A ring of `partitions` over `nodes` (at least one), in which each holds as even a share of the replicas at
// limits::replicas_default as zones allow, and few copies move from `current`. Every node owns a partition if there
// are enough. A node whose `replaces` is an owner in `current` starts from that owner's partitions. `current` may have
// another partition count, or no owners at all. Its n_vals carry over. A ring that is already balanced is unchanged.
Ring claim(const Ring& current, std::span<const Member> nodes, std::uint32_t partitions);

// How many partitions each owner holds a copy of, at limits::replicas_default.
std::map<NodeId, std::uint32_t> replica_counts(const Ring& ring);

// The copies that nodes must receive to get from one ring to the other, at limits::replicas_default, counted in
// partitions of `to`.
std::uint32_t count_moves(const Ring& from, const Ring& to);

}  // namespace dendro
