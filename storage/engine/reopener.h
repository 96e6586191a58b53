#pragma once

#include <filesystem>
#include <stop_token>

#include "storage/engine/group_commit.h"

namespace dendro {

// Watches the disk, and ends a failure of the commits by reopening the database once the disk works.
// The write that failed may turn up then. So the cache is cleared before commits resume, and resuming moves
// Engine::recoveries(), which turns away every batch that was built on a read from before.
class Reopener {
 public:
  Reopener(const std::filesystem::path& folder, Database& database, CachedRows& rows, DiskWatch& disk,
           GroupCommit& commits)
      : folder_(folder), database_(database), rows_(rows), disk_(disk), commits_(commits) {}

  // Takes a thread until it is stopped.
  void run(const std::stop_token& stop);

 private:
  void reopen();

  const std::filesystem::path& folder_;
  Database& database_;
  CachedRows& rows_;
  DiskWatch& disk_;
  GroupCommit& commits_;
};

}  // namespace dendro
