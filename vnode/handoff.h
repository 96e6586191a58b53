#pragma once

#include <optional>
#include <string>

#include "vnode/background.h"
#include "vnode/messages.h"

namespace dendro {

// Gives away the values that this node holds but does not own: those that a ring change took from it, and those that
// it took as a stand-in. No write is lost on the way:
//   1. It lists each such key with its digest.
//   2. Every owner pulls the key, and answers once it has synced it. Owners that were declared dead are left out.
//   3. The key's lane drops the value only if it still has that digest, and the fence has not moved. A value that has
//      taken a write meanwhile stays, and goes in a later pass.
class Handoff {
 public:
  explicit Handoff(Shard& shard) : shard_(shard) {}
  BackgroundJob job();

  // The fence under which the node was found to hold no such value, if it has held none since.
  std::optional<std::uint64_t> clean_since();
  // Why some are still here. Empty while the work goes on unhindered.
  const std::string& waiting_for() const { return waiting_for_; }

 private:
  // What a pass has looked at. Another is due when it no longer describes the node.
  struct Basis {
    std::shared_ptr<const Topology> topology;
    std::uint64_t foreign_writes = 0;
    std::uint64_t recoveries = 0;  // A write that failed may turn up at one.
  };

  bool current(const Basis& basis);
  std::vector<Arc> arcs_to_search(const Topology& topology) const;
  Task<Status> run_round();
  // Both are false if all went well, but some values had to stay: they changed on their way, or are in the journal.
  Task<Result<bool>> pass(const Topology& topology);
  Task<Result<bool>> give_away(const Topology& topology, std::vector<KeyDigest> entries);

  Shard& shard_;
  std::optional<Basis> clean_;
  std::string waiting_for_;
  bool values_stayed_ = false;  // In the last round.
  std::uint64_t dropped_ = 0;   // Since the last compaction.
  std::uint64_t foreign_writes_when_clean_ = 0;
};

}  // namespace dendro
