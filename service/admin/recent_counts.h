#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "base/runtime.h"

namespace dendro {

// Riak's counters, with what they were over the last minute. They are watched from the first read on.
class RecentCounts {
 public:
  struct Count {
    const char* name;
    std::uint64_t total;
    std::uint64_t recent;
  };
  using Counts = std::array<Count, 5>;

  // Any loop may call, and must then stop before this object goes.
  Counts read(Loop& loop);

 private:
  void watch(Loop& loop);

  std::atomic<bool> watched_ = false;
  std::mutex mutex_;
  std::deque<Counts> samples_{1};
};

}  // namespace dendro
