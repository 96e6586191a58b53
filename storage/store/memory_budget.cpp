#include "storage/store/memory_budget.h"

#include <algorithm>

namespace dendro {

void MemoryBudget::release(std::string_view key) {
  const auto found = places_.find(key);
  if (found == places_.end()) return;
  const auto [pool, value] = found->second;
  places_.erase(found);
  pool->bytes -= value->second.use.bytes;
  pool->values.erase(value);
}

void MemoryBudget::trim(Pool& pool, const BucketProps& props, std::int64_t now) {
  const std::uint64_t limit = props.memory_limit.value_or(memory_limit_default);
  while (!pool.values.empty()) {
    const auto& [key, use] = pool.values.begin()->second;
    if (use.written > pool.horizon && (pool.bytes <= limit || pool.values.size() == 1)) break;
    // A writer whose clock is far ahead must not move the horizon past the writes still to come.
    pool.horizon = std::max(pool.horizon, std::min(use.written, now));
    release(evicted_[use.lane].emplace_back(key).bytes());
  }
}

void MemoryBudget::record(const Key& key, Use use, const Topology& topology, std::int64_t now) {
  const std::scoped_lock lock(mutex_);
  release(key.bytes());
  if (use.bytes == 0) return;
  Pool& pool = pools_[std::string(topology.memory_pool(key.prefix()))];
  const auto value = pool.values.emplace_hint(pool.values.end(), use.written, Held{key, use});
  places_[value->second.key.bytes()] = {&pool, value};
  pool.bytes += use.bytes;
  trim(pool, topology.props(key.prefix()), now);
}

Horizons MemoryBudget::horizons() const {
  const std::scoped_lock lock(mutex_);
  Horizons horizons;
  for (const auto& [name, pool] : pools_) horizons[name] = pool.horizon;
  return horizons;
}

void MemoryBudget::adopt(const Horizons& horizons, const Topology& topology, std::int64_t now) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, horizon] : horizons) {
    Pool& pool = pools_[name];
    pool.horizon = std::max(pool.horizon, std::min(horizon, now));
    trim(pool, topology.props(name), now);
  }
}

std::vector<Key> MemoryBudget::misplaced(const Topology& topology) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Key> keys;
  for (const auto& [name, pool] : pools_) {
    for (const auto& [written, held] : pool.values) {
      if (!topology.props(held.key.prefix()).in_memory()) keys.push_back(held.key);
    }
  }
  return keys;
}

std::vector<Key> MemoryBudget::take_evicted(std::size_t lane) {
  const std::scoped_lock lock(mutex_);
  std::vector<Key> keys = std::exchange(evicted_[lane], {});
  std::erase_if(keys, [&](const Key& key) { return places_.contains(key.bytes()); });  // It was written again.
  return keys;
}

}  // namespace dendro
