// Finding damage on the disk, and getting back what it took.
#pragma once

#include <functional>
#include <string>

#include "vnode/background.h"

namespace dendro {

// Reads every row again and again, throttled, so that the engine meets a rotten block before a client does.
// Once the engine is damaged and the ring has other nodes to mend it from, calls `restart`.
BackgroundJob scrub_job(Shard& shard, std::function<void(Error)> restart);

// For a node whose database was salvaged. A write that it lost may have had just one other copy, so it catches up with
// every other replica of each of its partitions. Until then it counts toward no quorum, because its reply could stand
// for a write that it acknowledged and no longer has. It serves only those who catch up with it in turn.
// It may also have lost a vote, so it votes again only after `outlive_votes`. `waiting_for` says why it is not done
// yet.
BackgroundJob rebuild_job(Shard& shard, std::function<Task<Status>()> outlive_votes, std::string& waiting_for);

// True if the document's ring has a node other than `self`.
bool has_other_owners(const Document& document, NodeId self);

}  // namespace dendro
