#include "storage/engine/reclaimer.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "storage/engine/stoppable_sleep.h"

namespace dendro {
namespace {

constexpr std::uint64_t garbage_bytes_min = 256 * limits::kib;
constexpr std::chrono::seconds reclaim_interval{2};
constexpr int rest_per_reclaim = 20;
constexpr int failures_counted = 8;

}  // namespace

void Reclaimer::run(Engine& engine, const std::stop_token& stop) {
  while (sleep_unless_stopped(stop, reclaim_interval)) {
    const bool pressed = disk_.nearly_full() || failures_ > 0;
    if (is_due(pressed)) reclaim(engine, pressed);
  }
}

bool Reclaimer::is_due(bool pressed) {
  const auto now = std::chrono::steady_clock::now();
  const std::uint64_t bytes = garbage_.bytes();
  const bool paused = std::exchange(garbage_seen_, bytes) == bytes;
  if (commits_.stopped() || (!pressed && (!paused || now < rested_))) return false;
  if (bytes < garbage_bytes_min) return pressed && !knows_all_garbage_ && now >= retry_;
  failures_ = std::min(failures_, 1);
  return true;
}

void Reclaimer::reclaim(Engine& engine, bool pressed) {
  const auto begun = std::chrono::steady_clock::now();
  // The places go first, as they give their space back soonest.
  compact_places(pressed);
  const bool still_pressed = failures_ > 0 || (pressed && disk_.nearly_full());
  const bool whole =
      still_pressed || (garbage_.bytes() >= garbage_bytes_min && 4 * garbage_.bytes() >= engine.size({}, "\xff"));
  if (whole) compact();
  // Only a write tells whether a compaction has failed.
  failures_ = commits_.commit({}) ? 0 : std::min(failures_ + 1, failures_counted);
  knows_all_garbage_ = failures_ == 0 && (whole || knows_all_garbage_);
  const auto ended = std::chrono::steady_clock::now();
  retry_ = ended + reclaim_interval * (1U << static_cast<unsigned>(failures_)) / 2;
  if (!pressed) rested_ = ended + rest_per_reclaim * (ended - begun);
}

void Reclaimer::compact_places(bool all) {
  for (const auto& [place, freed] : garbage_.places()) {
    const std::string after = after_prefix(place);
    const leveldb::Range range(place, after);
    std::uint64_t size = 0;
    if (const auto db = database_.lease()) (*db)->GetApproximateSizes(&range, 1, &size);
    // One that is in no table yet is left to the compaction of the whole.
    if (size == 0 || freed < garbage_bytes_min || (!all && 4 * freed < size)) continue;
    garbage_.forget(place);
    compact_range(&range.start, &range.limit);
  }
}

// CompactRange rewrites the deepest tables only where a table above overlaps them, and a memtable may be flushed
// straight to the deepest level. So this first flushes the memtable, by compacting an empty range. It then deletes two
// keys that no row has, one before all rows and one after, which makes a table that overlaps all others.
void Reclaimer::compact() {
  garbage_.forget();
  const leveldb::Slice nothing;
  compact_range(nullptr, &nothing);
  Batch extremes;
  extremes.erase(std::string(1, '\0'));
  extremes.erase("\xff");
  if (commits_.commit(extremes)) compact_range(nullptr, nullptr);
}

void Reclaimer::compact_range(const leveldb::Slice* begin, const leveldb::Slice* end) {
  ++database_.hurrying;
  if (const auto db = database_.lease(); db && !commits_.stopped()) (*db)->CompactRange(begin, end);
  --database_.hurrying;
}

}  // namespace dendro
