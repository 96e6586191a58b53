#include "base/counters.h"

#include <algorithm>

namespace dendro {
namespace {

std::vector<const Counter*>& registry() {
  static std::vector<const Counter*> counters;
  return counters;
}

}  // namespace

std::size_t counters_detail::stripe() {
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t own = threads++ % stripes;
  return own;
}

Counter::Counter(std::string_view name, std::string_view help) : name_(name), help_(help) {
  registry().push_back(this);
}

std::uint64_t Counter::value() const {
  std::uint64_t sum = 0;
  for (const Cell& cell : cells_) sum += cell.value.load(std::memory_order_relaxed);
  return sum;
}

const std::vector<const Counter*>& Counter::all() { return registry(); }

void Histogram::observe(std::chrono::nanoseconds duration) {
  const std::uint64_t nanoseconds = std::max<std::int64_t>(duration.count(), 0);
  std::size_t bucket = 0;
  while (bucket < bounds_us.size() && nanoseconds > bounds_us[bucket] * 1000) ++bucket;
  Cell& cell = cells_[counters_detail::stripe()];
  cell.counts[bucket].fetch_add(1, std::memory_order_relaxed);
  cell.sum_ns.fetch_add(nanoseconds, std::memory_order_relaxed);
}

Histogram::Totals Histogram::totals() const {
  Totals totals;
  for (const Cell& cell : cells_) {
    totals.sum_ns += cell.sum_ns.load(std::memory_order_relaxed);
    for (std::size_t bucket = 0; bucket < cell.counts.size(); ++bucket) {
      const std::uint64_t count = cell.counts[bucket].load(std::memory_order_relaxed);
      totals.counts[bucket] += count;
      totals.count += count;
    }
  }
  return totals;
}

std::uint64_t Histogram::Totals::quantile_us(double quantile) const {
  if (count == 0) return 0;
  double rank = quantile * static_cast<double>(count);
  for (std::size_t bucket = 0; bucket < bounds_us.size(); ++bucket) {
    const auto here = static_cast<double>(counts[bucket]);
    if (here > 0 && rank <= here) {
      const std::uint64_t low = bucket == 0 ? 0 : bounds_us[bucket - 1];
      return low + static_cast<std::uint64_t>(static_cast<double>(bounds_us[bucket] - low) * rank / here);
    }
    rank -= here;
  }
  return bounds_us.back();
}

namespace counters {

Counter read_quorum_failures("dendro_read_quorum_failures_total",
                             "Attempts to read for which too few replicas were up, or answered");
Counter write_quorum_failures("dendro_write_quorum_failures_total",
                              "Attempts to write for which too few replicas were up, or confirmed");
Counter read_repairs("dendro_read_repairs_total", "Reads that found replicas to differ, and began to repair them");
Counter repaired_bytes("dendro_anti_entropy_bytes_total", "Bytes that anti-entropy has fetched from other nodes");
Counter hinted_writes("dendro_hinted_writes_total", "Writes that this node took for keys that it does not own");
Counter handed_off_keys("dendro_handed_off_keys_total", "Keys that this node has handed to their owners and dropped");
Counter transferred_bytes("dendro_transferred_bytes_total", "Bytes that this node has fetched for ring changes");
Counter readings_stored("dendro_readings_stored_total", "New readings in the writes that this node coordinated");

}  // namespace counters
}  // namespace dendro
