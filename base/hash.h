// Hashes that are stored and compared between nodes, so they may never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace dendro {

// XXH3-64.
std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

struct Hash128 {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};
// XXH3-128.
Hash128 hash128(std::string_view bytes);

// The SplitMix64 finaliser: a bijection in which each input bit affects every output bit.
constexpr std::uint64_t mix64(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

// Lets a container keyed by std::string be searched with a view.
struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view bytes) const { return hash64(bytes); }
};

}  // namespace dendro
