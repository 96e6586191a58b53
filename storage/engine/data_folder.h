#pragma once

#include <filesystem>

#include "base/descriptor.h"
#include "base/result.h"
#include "storage/engine/engine.h"

namespace dendro {

// A file in the data folder, from a salvage until the node has caught up.
inline constexpr const char* salvaged_mark = "SALVAGED";

// Of the files in the folder itself whose names have this extension.
std::uint64_t size_of_files(const std::filesystem::path& folder, const char* extension);

// Makes a node's folder ready for its database to be opened, as open_leveldb() describes. It is locked until the
// descriptor closes.
Result<Descriptor> lock_data_folder(const std::filesystem::path& folder, bool create, const SalvageCheck& salvage);

}  // namespace dendro
