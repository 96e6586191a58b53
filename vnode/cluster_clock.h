#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/runtime.h"
#include "ring/document/document.h"
#include "vnode/pulse.h"

namespace dendro {

// The cluster's time, which is the median of the members' clocks. Any thread may call.
//
// A pulse shows a member's clock at some moment between the ping and the answer, and so gives bounds on how far that
// clock is from this node's steady one. The steady clock never jumps, so the bounds go on holding while the member is
// down, and whatever happens to this node's wall clock. That is then used as it is, unless it lies outside the middle
// of the others. So a minority of wrong clocks, this node's own among them, moves the time by no more than a round
// trip.
//
// Of an even number of clocks there is no middle one, and the time as it has run so far counts as one more.
class ClusterClock {
 public:
  // Nanoseconds since 1970.
  std::int64_t now(const Loop& loop) const {
    const std::int64_t wall = loop.wall_clock();
    const std::int64_t steady = loop.now().count();
    if (!sure_) note_guess(wall - steady);
    return steady + std::min(std::max(wall - steady, least_offset_.load()), most_offset_.load());
  }

  // `pulse` is null if the member's release tells no time.
  void hear(const Loop& loop, NodeId member, Duration pinged, const Pulse* pulse);
  // For every tick.
  void update(const Loop& loop, const Document& document, NodeId self);

  // A node that has just started has only its own clock. It is sure of the time once it has heard two others, or one
  // that agrees with it or is sure itself, or if it has no others.
  bool sure() const { return sure_; }
  // Fails unless the time has been sure, or right all the same, ever since `begun`.
  Status check(Duration begun) const;

  // As now(), but it stands still where the clocks of a majority are put back.
  std::int64_t never_earlier(const Loop& loop) const { return std::max(now(loop), latest_.load()); }
  // For what never_earlier() gave in an earlier run.
  void resume_from(std::int64_t time) { latest_ = time; }

  // How far each member's clock, and this node's own under `self`, is at least from the cluster's time.
  std::map<NodeId, Duration> skews(const Loop& loop, NodeId self) const;

 private:
  // On what must be added to the steady clock.
  struct Bounds {
    std::int64_t least = 0;
    std::int64_t most = 0;
  };
  struct Sample {
    Bounds bounds;
    Duration heard{};

    // Clocks run at slightly different rates.
    Bounds at(Duration now) const;
  };

  void note_guess(std::int64_t offset) const;
  void settle(const Loop& loop, std::int64_t offset);
  void find_middle(const Loop& loop);

  std::atomic<std::int64_t> least_offset_ = INT64_MIN;
  std::atomic<std::int64_t> most_offset_ = INT64_MAX;
  std::atomic<std::int64_t> latest_ = 0;
  std::atomic<bool> sure_ = false;
  std::atomic<Duration> corrected_at_ = Duration::min();  // When it became sure, if it had told a wrong time.
  // The bounds of what now() has gone by until then. The clock may have been set meanwhile, as it often is after a
  // boot.
  mutable std::atomic<std::int64_t> least_guess_ = INT64_MAX;
  mutable std::atomic<std::int64_t> most_guess_ = INT64_MIN;

  mutable std::mutex mutex_;
  std::map<NodeId, Sample> samples_;
  std::int64_t held_offset_ = 0;  // The time as it has run so far.
};

}  // namespace dendro
