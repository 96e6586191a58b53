#pragma once

#include <leveldb/env.h>

#include <functional>
#include <memory>

#include "storage/engine/compaction_gate.h"
#include "storage/engine/file_reader.h"
#include "storage/engine/stopwatch.h"

namespace dendro {

leveldb::Status status_of(const Error& failure);

// Any thread may ask.
struct TablePace {
  std::function<bool()> urgent = [] { return true; };  // If not, tables are written at a gentle pace.
  // If so, a compaction is given up. There must then be room to write a memtable out.
  std::function<bool()> out_of_space = [] { return false; };
};

// LevelDB's files, with fewer system calls and some safeguards:
// - Files are read with pread, so a bad sector is a corruption and not a SIGBUS.
// - The folder is synced after a log is created or a file renamed, so a power cut cannot lose a synced file's name.
// - Version 1.23 crashes if anything but the compaction itself fails during CompactRange. So a failure of the log is
//   told only once no compaction runs, and one that fills the disk fails before a memtable can.
std::unique_ptr<leveldb::Env> careful_env(TablePace pace, CompactionGate& gate, DiskTimes& times, BadPages bad_pages);

}  // namespace dendro
