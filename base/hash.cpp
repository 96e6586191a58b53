#include "base/hash.h"

#define XXH_INLINE_ALL  // Most of what is hashed is short, and the library's entry points would cost as much again.
#include <xxhash.h>

namespace dendro {

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hash128 hash128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace dendro
