#pragma once

#include <cstdint>

namespace dendro {

// Format levels. Each names all that a release can read: on the disk, in frames and in backups. A cluster writes and
// sends nothing above the level in its document. docs/formats.md lists the levels, and says how to add one.
using Level = std::uint32_t;

inline constexpr Level first_level = 1;
inline constexpr Level newest_level = 2;

}  // namespace dendro
