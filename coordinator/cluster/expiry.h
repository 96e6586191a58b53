// The background work for values that go by themselves: those with a ttl, and those in memory.
#pragma once

#include "coordinator/coordinator.h"

namespace dendro {

// The time that a majority of the voters' clocks have reached, so that one clock which is far ahead expires nothing.
Task<Result<std::int64_t>> agreed_time(Coordinator& coordinator);

// Reads hide a value from when it expires. This erases it, by quorum and like any deletion, so that neither a slow
// clock nor a node that was down can bring it back. A key's first replica that is up does so.
Task<Status> erase_expired_values(Coordinator& coordinator);

// Has this node evict from memory what the others have.
Task<Status> share_evictions(Coordinator& coordinator);

}  // namespace dendro
