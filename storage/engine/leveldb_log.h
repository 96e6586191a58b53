#pragma once

#include <filesystem>

#include "base/result.h"

namespace dendro {

// Looks for the damage that LevelDB passes over in silence as it reads the logs and the manifest in `db`. It takes a
// record whose length points past the end of the file, or whose header is blank, for a write that a crash cut short,
// and drops the rest of that block. But no other write can follow one that was cut short. Damage is Errc::corrupt.
//
// It also cuts off a log's last write if a power cut has left sectors of that blank, which LevelDB would take for
// damage.
Status check_logs(const std::filesystem::path& db);

}  // namespace dendro
