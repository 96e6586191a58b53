#pragma once

#include <string>

#include "vnode/background.h"

namespace dendro {

// This node's part in a ring change: for each set of replicas that changes and will include it, it merges in what the
// old replicas hold. A write that a majority acknowledged before the change is on one of any majority of those, and
// each lists its keys only under the new fence, after its last such write. Later writes need a quorum of the new
// replicas themselves. So a majority of the old replicas is enough.
// After a restart it begins again, and passes over what it already has by digest.
class Transfer {
 public:
  struct Progress {
    std::uint64_t fence = 0;  // Of the change that the rest is about.
    std::uint32_t total = 0;
    std::uint32_t done = 0;
    std::uint64_t bytes = 0;
    std::string waiting_for;
  };

  explicit Transfer(Shard& shard) : shard_(shard) {}
  BackgroundJob job();
  const Progress& progress() const { return progress_; }

 private:
  Task<Status> run_round();
  Task<Status> copy(const Topology& topology, const Move& move);

  Shard& shard_;
  Progress progress_;
  std::vector<Move> pending_;
};

// How many of a move's old replicas must be heard: a majority, or all that are left if more were declared dead.
std::size_t old_replicas_needed(const Document& document, const Move& move);

}  // namespace dendro
