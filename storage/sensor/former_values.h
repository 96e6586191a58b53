// What a correction remembers of the values that it has replaced at an instant, so that they are known when the
// logger's file is read again, and any other value is still a conflict.
#pragma once

#include <bit>
#include <cstdint>

#include "base/hash.h"

namespace dendro {

// Short hashes: of the last value in the low bits, and above that of the first, if there were several. Zero for none.
enum class FormerValues : std::uint32_t { none = 0 };

inline constexpr unsigned former_hash_bits = 14;  // Two bytes as a varint.
inline constexpr std::uint32_t former_hash_mask = (1U << former_hash_bits) - 1;

inline std::uint32_t former_hash(double value, std::uint32_t flags) {
  return static_cast<std::uint32_t>(mix64(mix64(std::bit_cast<std::uint64_t>(value)) + flags) % former_hash_mask) + 1;
}

// For the reading that takes the place of one with this value and these former values.
inline FormerValues followed_by(FormerValues former, double value, std::uint32_t flags) {
  const auto bits = static_cast<std::uint32_t>(former);
  const std::uint32_t first = bits > former_hash_mask ? bits >> former_hash_bits : bits;
  return FormerValues{first << former_hash_bits | former_hash(value, flags)};
}

inline bool includes(FormerValues former, double value, std::uint32_t flags) {
  const auto bits = static_cast<std::uint32_t>(former);
  const std::uint32_t hash = former_hash(value, flags);
  return (bits & former_hash_mask) == hash || bits >> former_hash_bits == hash;
}

}  // namespace dendro
