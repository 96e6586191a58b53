// The one way in which a replica catches up with another: for read repair, anti-entropy, handoff and ring changes.
//
// A pull only merges, through the lanes like any write. So it cannot undo a write that races with it, and it is
// harmless to repeat one or to leave it half done. The source leaves out only what the outline shows to be here
// already. All of it runs under one fence, so it is refused if either side may have given the keys up meanwhile.
#pragma once

#include <map>

#include "vnode/messages.h"
#include "vnode/shard.h"

namespace dendro {

// Serves a PullRequest: sends the source an outline of each value that differs, and merges what it answers.
Task<Result<PullProgress>> pull(Shard& shard, const PullRequest& request, std::uint64_t fence);

// Once it succeeds, `target` durably holds all that `request.source` held under those keys when it gave their digests.
// Returns the bytes that moved.
Task<Result<std::uint64_t>> catch_up(Shard& shard, NodeId target, PullRequest request, std::uint64_t fence);

// The partitions of which `self` and each other node both hold a copy.
std::map<NodeId, std::vector<Arc>> shared_arcs(const Placement& ring, std::uint8_t n_val, NodeId self);

inline Duration time_to_move(std::uint64_t bytes, std::uint64_t bytes_per_second) {
  return std::chrono::microseconds(bytes * 1'000'000 / bytes_per_second);
}

// A node whose disk is full takes in only the deletions of what it holds, as those make room.
enum class Catching : bool { all, deletions };
// Is awaited after each page of keys, with the time that this took.
using Rest = Task<> (*)(Shard&, Duration worked);

// As catch_up, for this node and every key that `source` lists, throttled. `bytes` grows as they move.
Task<Status> catch_up_on_arcs(Shard& shard, NodeId source, ListRequest listing, std::uint64_t fence,
                              std::uint64_t& bytes, Catching what = Catching::all, Rest rest = nullptr);

}  // namespace dendro
