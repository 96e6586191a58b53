// The limits of tokens, and of what their holders may ask at once.
#pragma once

#include <chrono>

#include "base/limits.h"

namespace dendro::limits {

inline constexpr std::size_t tokens_max = 20'000;
inline constexpr std::size_t roles_max = 5'000;
inline constexpr std::size_t grants_max = 256;  // Of one token or role.
inline constexpr std::size_t token_roles_max = 32;
inline constexpr std::size_t cluster_grants_max = 100'000;
inline constexpr std::size_t match_bytes = 4 * kib;  // Of a grant. Each label_bytes of it count as one more grant.
inline constexpr std::size_t label_bytes = 255;      // Also the name of a role or of a group of fields.

}  // namespace dendro::limits
