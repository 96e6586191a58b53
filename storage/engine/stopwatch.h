#pragma once

#include <array>
#include <atomic>

#include "base/runtime.h"

namespace dendro {

// Tells how long one sort of access to the disk takes, also while an access hangs. Any thread may call.
class Stopwatch {
 public:
  // Times an access, for as long as it lives.
  class Lap {
   public:
    // An access of many bytes is not slow for the time that a plain disk would need to move them.
    explicit Lap(Stopwatch& watch, std::size_t bytes = 0);
    // Only what it takes beyond `allowed` counts.
    Lap(Stopwatch& watch, Duration allowed);
    Lap(const Lap&) = delete;
    Lap& operator=(const Lap&) = delete;
    ~Lap();

   private:
    Stopwatch& watch_;
    Duration due_;
    std::atomic<Duration>* slot_ = nullptr;
  };

  // The greater of recent() and the age of the oldest access under way. Does not block.
  Duration delay() const;
  // A mean of the last few accesses that have ended.
  Duration recent() const { return recent_; }

 private:
  std::array<std::atomic<Duration>, 64> under_way_{};  // When each was due. Zero in a free slot.
  std::atomic<Duration> recent_{};
};

struct DiskTimes {
  Stopwatch syncs;
  Stopwatch reads;
  // What compactions write, and the commits that wait for them. Under a bulk load these are slow on a sound disk too,
  // and to pass the node over would only add a repair to its work. So they are allowed much more.
  Stopwatch backlog;
};

}  // namespace dendro
