#pragma once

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
  void compact_places(bool all);
  void compact_range(const leveldb::Slice* begin, const leveldb::Slice* end);

  Database& database_;
  Garbage& garbage_;
  const DiskWatch& disk_;
  GroupCommit& commits_;
};

}  // namespace dendro
