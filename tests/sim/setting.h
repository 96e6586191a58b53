#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace dendro::sim {

// A number from the environment.
inline std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* const text = std::getenv(name);
  return text == nullptr ? fallback : std::stoull(text);
}

}  // namespace dendro::sim
