#include "storage/engine/reopener.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/limits.h"
#include "storage/engine/data_folder.h"
#include "storage/engine/stoppable_sleep.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds watch_interval{250};
constexpr std::chrono::milliseconds pause_max{4000};

}  // namespace

// The pauses grow while failures follow each other, as they do if each reopening runs into the same one.
void Reopener::run(const std::stop_token& stop) {
  auto pause = watch_interval;
  std::chrono::steady_clock::time_point tried;
  if (disk_.nearly_full()) too_little_ = disk_.free_bytes();
  do {
    disk_.measure();
    const auto now = std::chrono::steady_clock::now();
    if (!commits_.stopped()) {
      if (now - tried > 2 * pause_max) pause = watch_interval;
      disk_.take_ballast();
      if (is_worth_compacting()) database_.let_compactions_run();
    } else if (now - tried >= pause) {
      const bool lacked_space = disk_.nearly_full();
      disk_.drop_ballast();
      reopen();
      too_little_ = lacked_space ? std::optional(disk_.free_bytes()) : std::nullopt;
      tried = std::chrono::steady_clock::now();
      pause = std::min(2 * pause, pause_max);
    }
  } while (sleep_unless_stopped(stop, watch_interval));
}

bool Reopener::is_worth_compacting() {
  // LevelDB also makes a commit wait while level 0 has too many tables.
  const bool awaited = database_.awaits_compaction() || database_.writes.delay() >= watch_interval;
  if (too_little_ && (awaited || disk_.free_bytes() > *too_little_ + disk_.reserve_bytes() / 8)) too_little_.reset();
  return !too_little_;
}

void Reopener::reopen() {
  // Reopening writes LevelDB's log out as a table, and if that fails, reads fail too. So the disk is tried first.
  if (!disk_.probe(size_of_files(folder_ / "db", ".log") + limits::mib)) return;
  if (const Status opened = database_.open(false, Database::Compactions::wait); !opened) {
    spdlog::error("cannot reopen yet: {}", opened.error().message);
    return;
  }
  rows_.clear_cache();
  spdlog::info("reopened the database in {}", folder_.string());
  commits_.resume();
}

}  // namespace dendro
