// LevelDB's log, written into space that is filled ahead. A sync then changes no file size, and takes half as long.
//
// Without the size, a write that a power cut tore would look like damage. So what each sync adds is a *frame* with a
// checksum: a bad frame is damage if a good one follows, and else was never acknowledged. See docs/formats.md.
#pragma once

#include <leveldb/env.h>

#include <string>

namespace dendro {

inline bool is_log(const std::string& path) { return path.ends_with(".log"); }

// Nothing reaches the file before Sync().
leveldb::Status create_log(const std::string& path, leveldb::WritableFile** log);

// Damage either fails the call, or is read as bytes that LevelDB will pass over.
enum class OnDamage : bool { fail, read_on };
leveldb::Status open_log(const std::string& path, OnDamage on_damage, leveldb::SequentialFile** log);

}  // namespace dendro
