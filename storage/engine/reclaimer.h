#pragma once

#include <chrono>
#include <stop_token>

#include "storage/engine/disk_watch.h"
#include "storage/engine/garbage.h"
#include "storage/engine/group_commit.h"

namespace dendro {

// Gives the disk space of deleted rows back. LevelDB compacts only as it is written to, so that space could otherwise
// stay taken for good. No row that can be read changes.
class Reclaimer {
 public:
  Reclaimer(Database& database, Garbage& garbage, const DiskWatch& disk, GroupCommit& commits)
      : database_(database), garbage_(garbage), disk_(disk), commits_(commits) {}

  // Whenever the deletions pause, compacts what may be a quarter garbage: the whole database, or else single places. It
  // does so for at most a twentieth of the time. While the disk is nearly full it waits for nothing, and goes for any
  // garbage, also that of earlier runs. Takes a thread until it is stopped.
  void run(Engine& engine, const std::stop_token& stop);
  // Compacts the whole database now. Any thread may call.
  void compact();

 private:
  bool is_due(bool pressed);
  void reclaim(Engine& engine, bool pressed);
  void compact_places(bool all);
  void compact_range(const leveldb::Slice* begin, const leveldb::Slice* end);

  Database& database_;
  Garbage& garbage_;
  const DiskWatch& disk_;
  GroupCommit& commits_;

  // Only run() uses these.
  std::uint64_t garbage_seen_ = 0;  // When it last looked.
  bool knows_all_garbage_ = false;  // False until the whole has been compacted, as earlier runs may have left some.
  int failures_ = 0;                // In a row. The garbage that they were for is no longer counted.
  std::chrono::steady_clock::time_point rested_;
  std::chrono::steady_clock::time_point retry_;
};

}  // namespace dendro
