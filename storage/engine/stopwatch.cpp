#include "storage/engine/stopwatch.h"

#include <algorithm>

namespace dendro {
namespace {

constexpr Duration time_per_byte{60};  // About 16 MiB/s.
// So that the mean soon forgets an access that hung.
constexpr Duration longest_counted = std::chrono::seconds(4);

Duration steady_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace

Stopwatch::Lap::Lap(Stopwatch& watch, std::size_t bytes)
    : Lap(watch, static_cast<std::int64_t>(bytes) * time_per_byte) {}

// With every slot taken, the accesses that hold them are older than this one, so it needs none.
Stopwatch::Lap::Lap(Stopwatch& watch, Duration allowed) : watch_(watch), due_(steady_time() + allowed) {
  for (std::atomic<Duration>& slot : watch.under_way_) {
    if (Duration free{}; slot.compare_exchange_strong(free, due_)) {
      slot_ = &slot;
      break;
    }
  }
}

// Two accesses that end together may lose one of their updates, which does not matter to a mean.
Stopwatch::Lap::~Lap() {
  const Duration took = std::clamp(steady_time() - due_, Duration::zero(), longest_counted);
  watch_.recent_ = (watch_.recent_.load() + took) / 2;
  if (slot_ != nullptr) *slot_ = Duration::zero();
}

Duration Stopwatch::delay() const {
  const Duration now = steady_time();
  Duration longest{};
  for (const std::atomic<Duration>& slot : under_way_) {
    if (const Duration due = slot; due != Duration::zero()) longest = std::max(longest, now - due);
  }
  return std::max(longest, recent());
}

}  // namespace dendro
