#pragma once

#include <cstddef>

namespace dendro {

inline constexpr std::size_t cache_line_bytes = 64;

// Takes the line from any other core that has read it. Any address is harmless.
inline void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(address));  // Without a flag, the builtin would only read it.
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace dendro
