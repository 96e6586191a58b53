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
  do {
    disk_.measure();
    const auto now = std::chrono::steady_clock::now();
    if (!commits_.stopped()) {
      if (now - tried > 2 * pause_max) pause = watch_interval;
      if (pause == watch_interval) disk_.take_ballast();
    } else if (now - tried >= pause) {
      disk_.drop_ballast();
      reopen();
      tried = std::chrono::steady_clock::now();
      pause = std::min(2 * pause, pause_max);
    }
  } while (sleep_unless_stopped(stop, watch_interval));
}

void Reopener::reopen() {
  // Reopening writes LevelDB's log out as a table, and if that fails, reads fail too. So the disk is tried first.
  if (!disk_.probe(size_of_files(folder_ / "db", ".log") + limits::mib)) return;
  if (const Status opened = database_.open(false); !opened) {
    spdlog::error("cannot reopen yet: {}", opened.error().message);
    return;
  }
  rows_.clear_cache();
  spdlog::info("reopened the database in {}", folder_.string());
  commits_.resume();
}

}  // namespace dendro
