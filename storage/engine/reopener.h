#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "storage/engine/group_commit.h"

namespace dendro {

// Watches the disk, and ends a failure of the commits by reopening the database once the disk works.
// The write that failed may turn up then. So the cache is cleared before commits resume, and resuming moves
// Engine::recoveries(), which turns away every batch that was built on a read from before.
//
// A compaction that ran out of space would do so again, and stop the very deletions that could make room for it. So
// after such a failure, or a start on a disk that is nearly full, compactions wait
// until more space is free or something waits for them.
class Reopener {
 public:
  Reopener(const std::filesystem::path& folder, Database& database, CachedRows& rows, DiskWatch& disk,
           GroupCommit& commits)
      : folder_(folder), database_(database), rows_(rows), disk_(disk), commits_(commits) {}

  // Takes a thread until it is stopped.
  void run(const std::stop_token& stop);

 private:
  void reopen();
  bool is_worth_compacting();

  const std::filesystem::path& folder_;
  Database& database_;
  CachedRows& rows_;
  DiskWatch& disk_;
  GroupCommit& commits_;
  std::optional<std::uint64_t> too_little_;  // The free bytes, while compactions wait for more.
};

}  // namespace dendro
