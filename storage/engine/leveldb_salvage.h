#pragma once

#include <filesystem>

#include "base/result.h"

namespace dendro {

// Writes a new database at `to` with every row of the closed one at `from` whose checksum holds. Where a block is
// lost, an older version of its rows may show instead. `from` stays as it is, in case its disk can be read again later.
// The other two are empty folders beside it, and `scratch` is of no use afterwards.
Status salvage_rows(const std::filesystem::path& from, const std::filesystem::path& scratch,
                    const std::filesystem::path& to);

}  // namespace dendro
