#pragma once

#include <leveldb/env.h>

#include <functional>
#include <memory>

#include "storage/engine/file_reader.h"
#include "storage/engine/stopwatch.h"

namespace dendro {

leveldb::Status status_of(const Error& failure);

// LevelDB's files, with fewer system calls and two safeguards. Files are read with pread, so a bad sector is a
// corruption and not a SIGBUS. And the folder is synced after a log is created or a file renamed, so a power cut cannot
// lose a synced file's name. Tables are written at a gentle pace, except while `urgent` says so, which any thread may
// ask.
std::unique_ptr<leveldb::Env> careful_env(std::function<bool()> urgent, Stopwatch& reads, BadPages bad_pages);

}  // namespace dendro
