#include "storage/engine/reopener.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "storage/engine/stoppable_sleep.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds watch_interval{250};

}  // namespace

void Reopener::run(const std::stop_token& stop) {
  for (auto pause = watch_interval; sleep_unless_stopped(stop, pause);) {
    disk_.measure();
    const bool due = commits_.stopped() && !disk_.nearly_full();
    const bool failed = due && !reopen();
    pause = failed ? std::min(2 * pause, 16 * watch_interval) : watch_interval;
  }
}

bool Reopener::reopen() {
  // Reopening writes LevelDB's log out as a table, and if that fails, reads fail too. So the disk is tried first.
  if (!disk_.probe()) return false;
  if (const Status opened = database_.open(false); !opened) {
    spdlog::error("cannot reopen yet: {}", opened.error().message);
    return false;
  }
  rows_.clear_cache();
  spdlog::info("reopened the database in {}", folder_.string());
  commits_.resume();
  return true;
}

}  // namespace dendro
