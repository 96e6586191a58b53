#pragma once

#include <filesystem>

#include "base/result.h"

namespace dendro {

// Writes a new database at `to` with every row of the closed one at `from` whose checksum holds. Where a block is
// lost, an older version of its rows may show instead.
Status salvage_rows(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dendro
