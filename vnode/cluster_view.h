#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "ring/placement/topology.h"

namespace dendro {

// What all loops and lanes of a node know of the cluster. Any thread may call.
class ClusterView {
 public:
  explicit ClusterView(NodeId self) : self_(self) {}

  NodeId self() const { return self_; }
  // Both are zero or null until the node has joined a cluster.
  std::uint64_t epoch() const { return epoch_; }
  std::shared_ptr<const Topology> topology() const {
    const std::scoped_lock lock(mutex_);
    return topology_;
  }
  void publish(std::shared_ptr<const Topology> topology) {
    const std::scoped_lock lock(mutex_);
    topology_ = std::move(topology);
    epoch_ = topology_->document().epoch;
  }

  // A node raises its fence, flushes its lanes, and only then publishes the topology. A lane checks the fence as it
  // runs an edit, so a write of the old fence either ran before the raise, and the flush waits for it, or is refused.
  // And requests of the new fence are admitted only once it is published. So whatever the node serves under the new
  // fence includes every write that it accepted under the old one.
  void raise_fence(std::uint64_t fence) { fence_ = fence; }
  Status check_fence(std::uint64_t fence) const {
    if (fence == fence_) return ok;
    return error(Errc::stale_epoch, "the ring is changing");
  }

  // Set while the node gets back what a damaged disk lost. It then counts toward no quorum.
  std::atomic<bool> rebuilding = false;
  // Counts the times that a key which the node does not own has been written here.
  std::atomic<std::uint64_t> foreign_writes = 0;
  // Of the requests from other nodes that are being worked on.
  std::atomic<std::size_t> request_bytes = 0;

 private:
  const NodeId self_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Topology> topology_;
  std::atomic<std::uint64_t> epoch_ = 0;
  std::atomic<std::uint64_t> fence_ = 0;
};

}  // namespace dendro
