// Doubles that were written as decimals, seen as integers over a power of ten.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace dendro {

// All that a double holds exactly.
inline constexpr std::array<double, 23> powers_of_ten{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// The double nearest to digits / power, as parsing the decimal gives it, provided that |digits| <= 2^53.
inline double from_decimal(std::int64_t digits, double power) { return static_cast<double>(digits) / power; }

// The integer nearest to value * power, or `otherwise` if that has more than 15 digits or is not a number.
inline std::int64_t to_decimal(double value, double power, std::int64_t otherwise) {
  constexpr double rounder = 0x1.8p52;  // A sum of this size has no bits left for a fraction.
  const double scaled = value * power;
  return std::fabs(scaled) < 1e15 ? static_cast<std::int64_t>(scaled + rounder - rounder) : otherwise;
}

}  // namespace dendro
