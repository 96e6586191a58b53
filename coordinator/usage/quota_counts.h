#pragma once

#include <cstdint>

namespace dendro {

// From this share of a quota on, its owner is warned.
inline constexpr std::uint64_t quota_warning_percent = 80;

// How many owners are close to a quota, and how many have reached one.
struct alignas(std::uint64_t) QuotaCounts {
  std::uint32_t near = 0;
  std::uint32_t reached = 0;
};

}  // namespace dendro
