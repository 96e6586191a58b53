#include "storage/engine/reclaimer.h"

#include "base/limits.h"
#include "storage/engine/stoppable_sleep.h"

namespace dendro {
namespace {

// A deletion does not say how much it frees. This is about a chunk's size.
constexpr std::uint64_t deleted_row_bytes = 16 * limits::kib;
constexpr std::uint64_t deleted_rows_min = 16;
constexpr std::chrono::seconds reclaim_interval{2};
constexpr int rest_per_reclaim = 20;

}  // namespace

void Reclaimer::run(Engine& engine, const std::stop_token& stop) {
  std::uint64_t seen = 0;
  for (std::chrono::nanoseconds pause = reclaim_interval; sleep_unless_stopped(stop, pause);) {
    const auto begun = std::chrono::steady_clock::now();
    const std::uint64_t deleted = rows_.deleted_rows;
    const bool paused = std::exchange(seen, deleted) == deleted;
    if (paused && deleted >= deleted_rows_min && 4 * deleted * deleted_row_bytes >= engine.size({}, "\xff")) compact();
    pause = reclaim_interval + rest_per_reclaim * (std::chrono::steady_clock::now() - begun);
  }
}

// CompactRange rewrites the deepest tables only where a table above overlaps them, and a memtable may be flushed
// straight to the deepest level. So this first flushes the memtable, by compacting an empty range. It then deletes two
// keys that no row has, one before all rows and one after, which makes a table that overlaps all others.
void Reclaimer::compact() {
  rows_.deleted_rows = 0;
  ++database_.hurrying;
  const leveldb::Slice nothing;
  compact_up_to(&nothing);
  Batch extremes;
  extremes.erase(std::string(1, '\0'));
  extremes.erase("\xff");
  if (commits_.commit(extremes)) compact_up_to(nullptr);
  --database_.hurrying;
}

void Reclaimer::compact_up_to(const leveldb::Slice* end) {
  if (const auto db = database_.lease(); db && !commits_.stopped()) (*db)->CompactRange(nullptr, end);
}

}  // namespace dendro
