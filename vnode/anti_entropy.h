#pragma once

#include <memory>
#include <mutex>

#include "vnode/messages.h"
#include "vnode/site.h"

namespace dendro {

// Brings this node up to date with each node that shares partitions with it, with no client read. The two compare
// sums over ever smaller arcs and list only the smallest that differ, so the cost follows the difference.
class AntiEntropy {
 public:
  explicit AntiEntropy(Site& site) : site_(site) {}
  // Never returns.
  Task<> run();
  // Starts a round soon, as when a node has come back.
  void hurry() { due_ = Duration::zero(); }
  // Any thread may call.
  Result<SumsRequest::Reply> sums(const SumsRequest& request, const Topology& topology) const;
  std::uint64_t repaired_bytes() const { return repaired_bytes_; }

 private:
  struct Tree {
    std::shared_ptr<DigestTree> sums;
    std::shared_ptr<const Topology> topology;  // Whose n_vals it is divided by.
    std::uint64_t recoveries = 0;
  };

  std::shared_ptr<const DigestTree> tree_for(const Topology& topology) const;
  Task<Status> rebuild(std::shared_ptr<const Topology> topology);
  Task<Status> compare(const Topology& topology, NodeId peer, SumsRequest request);
  Task<Result<std::vector<Arc>>> differing(const Topology& topology, NodeId peer, SumsRequest request);

  Site& site_;
  mutable std::mutex mutex_;
  Tree tree_;
  Duration due_{};
  std::uint64_t repaired_bytes_ = 0;
};

}  // namespace dendro
