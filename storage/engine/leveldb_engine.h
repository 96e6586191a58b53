#pragma once

#include <filesystem>
#include <memory>

#include "storage/engine/engine.h"

namespace dendro {

// Opens the database in a node's data folder, creating both if `create` is set, and locks it. Errors name the folder.
// Errc::not_found means that there is no database, and Errc::conflict that another process has it.
// After Errc::corrupt, open it again with `salvage` set. That first copies the rows that are sound, which needs room
// for them. If `salvage` then fails, so does this, and the folder is left as it was. Raise RLIMIT_NOFILE before the
// first call, as LevelDB reads it once.
Result<std::unique_ptr<Engine>> open_leveldb(const std::filesystem::path& folder, bool create,
                                             const SalvageCheck& salvage = nullptr);

}  // namespace dendro
