// Which nodes a request about some keys of one bucket goes to, and how many of them must answer.
//
// While the ring changes, a write needs a quorum in the old ring and one in the new: a *joint quorum*. Reads use the
// old ring until the new replicas have copied from it, and the new ring after. So whichever ring a read uses, it meets
// the writes made during the change. Replicas serve one fence only, so no quorum mixes replies from two stages.
#pragma once

#include <boost/container/small_vector.hpp>

#include <span>

#include "coordinator/quorum/attempts.h"
#include "vnode/messages.h"
#include "vnode/shard.h"

namespace dendro {

enum class Access : std::uint8_t {
  read,
  write,
  erase  // A write that frees space, and so goes to the replicas whose disks are full too.
};

// `count` of these nodes must answer.
struct Need {
  Replicas nodes;  // Those that are to be asked, in order of preference, but any sick ones last.
  std::size_t count = 0;
};

struct QuorumPlan {
  struct Target {
    NodeId node{};
    Items<std::uint32_t> keys;  // Indexes into the points that were given.
  };

  std::shared_ptr<const Topology> topology;
  boost::container::small_vector<Need, 2> needs;  // All must be met.
  Items<std::uint32_t> first_needs;               // For each key: its need in the ring that reads use.
  boost::container::small_vector<Target, 3> targets;

  const Need& need_of(std::size_t key) const { return needs[first_needs[key]]; }
};

// `bucket` is a Key::prefix(). If too few nodes seem to be up, it asks the others before it refuses. It leaves
// sick nodes out if the rest are enough and no attempt has failed. A quorum of several also needs the cluster's time.
Task<Result<QuorumPlan>> plan_quorum(Shard& shard, std::string_view bucket, std::span<const std::uint64_t> points,
                                     const Quorums& quorums, Access access, const Attempts& attempts);

// Pings the members until this node is sure of the cluster's time, or has heard from all that answer.
Task<> ask_the_time(Shard& shard);

Items<std::uint64_t> points_of(std::span<const Key> keys);

}  // namespace dendro
