#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash.h"
#include "ring/placement/topology.h"

namespace dendro {

// For each pool of memory: the time up to which values, by when they were written, have been evicted.
using Horizons = std::map<std::string, std::int64_t>;

// Decides which values of the memory back end must go: in a pool that is over its limit, those written longest ago.
// Nodes adopt each other's horizons, so all replicas evict the same values, and repair does not bring them back.
// Any thread may call.
class MemoryBudget {
 public:
  struct Use {
    std::size_t lane = 0;
    std::int64_t written = 0;
    std::size_t bytes = 0;  // Zero for a value that is no longer in memory.
  };

  void record(const Key& key, Use use, const Topology& topology, std::int64_t now);
  Horizons horizons() const;
  // Also applies limits that have been lowered.
  void adopt(const Horizons& horizons, const Topology& topology, std::int64_t now);
  // The keys in memory whose buckets are on the disk. It goes through all.
  std::vector<Key> misplaced(const Topology& topology) const;
  // The keys that this lane must now forget.
  std::vector<Key> take_evicted(std::size_t lane);

 private:
  struct Held {
    Key key;
    Use use;
  };
  using ByAge = std::multimap<std::int64_t, Held>;
  struct Pool {
    ByAge values;
    std::uint64_t bytes = 0;
    std::int64_t horizon = 0;
  };
  struct Place {
    Pool* pool = nullptr;
    ByAge::iterator value;
  };

  void release(std::string_view key);
  void trim(Pool& pool, const BucketProps& props, std::int64_t now);

  mutable std::mutex mutex_;
  std::map<std::string, Pool, std::less<>> pools_;
  std::unordered_map<std::string_view, Place, StringHash> places_;  // By the bytes of the key that each holds.
  std::map<std::size_t, std::vector<Key>> evicted_;                 // By lane.
};

}  // namespace dendro
