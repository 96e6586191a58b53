#pragma once

#include <leveldb/env.h>

#include <functional>
#include <memory>

namespace dendro {

// LevelDB's files, with fewer system calls and two safeguards. Tables are read with pread, so a disk error is a status
// and not a SIGBUS. And the folder is synced after a log is created or a file renamed, so a power cut cannot lose a
// synced file's name.
// Tables are written at a gentle pace, except while `urgent` says so, which any thread may ask.
std::unique_ptr<leveldb::Env> careful_env(std::function<bool()> urgent);

}  // namespace dendro
