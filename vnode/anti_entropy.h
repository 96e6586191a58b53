#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "vnode/background.h"
#include "vnode/messages.h"

namespace dendro {

// Brings this node up to date with each node that shares partitions with it, with no client read. The two compare
// sums over ever smaller arcs and list only the smallest that differ, so the cost follows the difference.
//
// It only pulls, so a sum that is out of date costs a needless listing or a round's delay, and never data. A deletion
// is a value like any other, and wins the merge over what it deleted. Each node pulls for itself, so replicas agree
// once writes have stopped and each has had a round.
class AntiEntropy {
 public:
  explicit AntiEntropy(Shard& shard) : shard_(shard) {}
  BackgroundJob job();
  // Starts a round soon, as when a node has come back.
  void hurry() {
    due_ = Duration::zero();
    ++returns_;
  }
  // Any thread may call.
  Result<SumsRequest::Reply> sums(const SumsRequest& request, const Topology& topology) const;
  // Null while the sums are being built. It is kept with them. Any thread may call.
  std::shared_ptr<const UsageTally> tally(const Topology& topology) const { return tree_for(topology).tally; }
  // False from the start, and from each hurry(), until a whole round has succeeded. Any thread may call.
  bool caught_up() const { return returns_compared_ == returns_; }

 private:
  struct Tree {
    std::shared_ptr<DigestTree> sums;
    std::shared_ptr<UsageTally> tally;
    std::shared_ptr<const Topology> topology;  // Whose n_vals it is divided by.
    std::uint64_t recoveries = 0;
  };

  // Empty if there is none that fits.
  Tree tree_for(const Topology& topology) const;
  Task<Status> rebuild(std::shared_ptr<const Topology> topology);
  Task<Status> run_round();
  Task<Status> compare(const Topology& topology, NodeId peer, SumsRequest request);
  Task<Result<std::vector<Arc>>> differing(const Topology& topology, NodeId peer, SumsRequest request);

  Shard& shard_;
  mutable std::mutex mutex_;
  Tree tree_;
  Duration due_{};
  bool build_failed_ = false;  // Then the next try waits until it is due, as it reads the whole database.
  std::atomic<std::uint64_t> returns_ = 1;
  std::atomic<std::uint64_t> returns_compared_ = 0;  // returns_ when the last whole round began.
};

}  // namespace dendro
