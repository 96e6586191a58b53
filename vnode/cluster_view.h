#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "ring/placement/topology.h"
#include "storage/value.h"
#include "vnode/cluster_clock.h"
#include "vnode/triage.h"

namespace dendro {

// What all loops and lanes of a node know of the cluster. Any thread may call.
class ClusterView {
 public:
  // `boot` is random.
  ClusterView(NodeId self, std::uint32_t boot, std::size_t runs_named)
      : self_(self), boot_(boot), runs_named_(runs_named) {}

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

  // A document is published as soon as the node learns of it, so that a slow disk delays neither its requests nor a
  // revoked token. What the node does as a replica or a voter waits until the document is stored too.
  std::uint64_t stored_epoch() const { return stored_epoch_; }
  std::uint64_t stored_fence() const { return stored_fence_; }
  void mark_stored(const Document& document) {
    stored_fence_ = document.fence;
    stored_epoch_ = document.epoch;
  }

  // A node raises its fence, stores the document, flushes its lanes, and only then marks it as stored. A lane checks
  // the fence as it runs an edit, so a write of the old fence either ran before the raise, and the flush waits for it,
  // or is refused. And requests of the new fence are admitted only once it is marked. So whatever the node serves under
  // the new fence includes every write that it accepted under the old one.
  void raise_fence(std::uint64_t fence) { fence_ = fence; }
  Status check_fence(std::uint64_t fence) const {
    if (fence == fence_) return ok;
    return error(Errc::stale_epoch, "the ring is changing");
  }

  Issuer issuer() const {
    return {.boot = boot_,
            .node = static_cast<std::uint32_t>(mix64(static_cast<std::uint64_t>(self_))),
            .past = compared_with_all ? Issuer::Past::whole : Issuer::Past::unchecked,
            .runs_named = runs_named_};
  }

  ClusterClock clock;
  Triage triage;
  // Set once the node has caught up with every other replica since it started.
  std::atomic<bool> compared_with_all = false;
  // Set while the node gets back what a damaged disk lost. It then counts toward no quorum.
  std::atomic<bool> rebuilding = false;
  // Counts the times that a key which the node does not own has been written here.
  std::atomic<std::uint64_t> foreign_writes = 0;
  // Of the requests from other nodes that are being worked on.
  std::atomic<std::size_t> request_bytes = 0;

 private:
  const NodeId self_;
  const std::uint32_t boot_;
  const std::size_t runs_named_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Topology> topology_;
  std::atomic<std::uint64_t> epoch_ = 0;
  std::atomic<std::uint64_t> fence_ = 0;
  std::atomic<std::uint64_t> stored_epoch_ = 0;
  std::atomic<std::uint64_t> stored_fence_ = 0;
};

}  // namespace dendro
