#pragma once

#include <stop_token>

#include "storage/engine/group_commit.h"

namespace dendro {

// Gives the disk space of deleted rows back. LevelDB compacts only as it is written to, so that space could otherwise
// stay taken for good. No row that can be read changes.
class Reclaimer {
 public:
  Reclaimer(Database& database, CachedRows& rows, GroupCommit& commits)
      : database_(database), rows_(rows), commits_(commits) {}

  // Compacts whenever the deletions pause and may amount to a quarter of the engine's size, for at most a twentieth of
  // the time. Takes a thread until it is stopped.
  void run(Engine& engine, const std::stop_token& stop);
  // Compacts the whole database now. Any thread may call.
  void compact();

 private:
  void compact_up_to(const leveldb::Slice* end);

  Database& database_;
  CachedRows& rows_;
  GroupCommit& commits_;
};

}  // namespace dendro
