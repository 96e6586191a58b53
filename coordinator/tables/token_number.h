// A token's id as Provenance::token holds it. Ids are hexadecimal, and a digit before them keeps their leading zeros.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <string>

namespace dendro {

// Zero for no token.
inline std::uint64_t token_number(std::string_view id) {
  constexpr std::size_t digits_max = 15;
  std::uint64_t number = 0;
  if (id.empty() || id.size() > digits_max || std::from_chars(id.begin(), id.end(), number, 16).ptr != id.end())
    return 0;
  return number | std::uint64_t{1} << (4 * id.size());
}

inline std::string token_id_of(std::uint64_t number) { return fmt::format("{:x}", number).substr(1); }

}  // namespace dendro
