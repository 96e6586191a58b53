#pragma once

#include <leveldb/env.h>

namespace dendro {

// LevelDB's files, with fewer system calls and two safeguards. Tables are read with pread, so a disk error is a status
// and not a SIGBUS. And the folder is synced after a log is created or a file renamed, so a power cut cannot lose a
// synced file's name.
leveldb::Env* careful_env();

}  // namespace dendro
