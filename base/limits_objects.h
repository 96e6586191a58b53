// The limits of indexes and batches.
#pragma once

#include "base/limits.h"

namespace dendro::limits {

inline constexpr std::size_t index_name_bytes = 255;
inline constexpr std::size_t index_term_bytes = 4096;
inline constexpr std::size_t index_entries = 10'000;  // Of one object, with all its siblings.
inline constexpr std::size_t metadata_bytes =
    64 * kib;  // Of one value in a batch, as the headers of a PUT are bounded.
inline constexpr std::size_t batch_items = 10'000;
inline constexpr std::size_t batch_bytes = 32 * mib;  // Of its body, and of the values in its reply.

}  // namespace dendro::limits
