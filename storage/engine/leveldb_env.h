#pragma once

#include <leveldb/env.h>

#include <filesystem>

namespace dendro {

// LevelDB's files, with three changes. Logs are those of leveldb_log.h. Tables are read with pread, so a disk error is
// a status and not a SIGBUS. And the folder is synced after a log is created or a file renamed, so a power cut cannot
// lose a synced file's name.
leveldb::Env* careful_env();

leveldb::Status sync_folder(const std::filesystem::path& folder);

}  // namespace dendro
