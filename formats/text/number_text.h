// Numbers in text. Each parser reads from `next`, not past `end`, and returns where it stopped, or null for no number.
#pragma once

#include <boost/endian/conversion.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "storage/sensor/decimal.h"

namespace dendro {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Appends any digits to `number`, which wraps. Never null. In text that ends with a line end, `end` may be
// std::unreachable_sentinel, which is faster.
template <class End>
const char* take_digits(const char* next, End end, std::uint64_t& number) {
  std::uint64_t sum = number;
  for (; next != end; ++next) {
    const std::uint64_t digit = static_cast<unsigned char>(*next) - std::uint64_t{'0'};
    if (digit > 9) break;
    sum = sum * 10 + digit;
  }
  number = sum;
  return next;
}

// As take_digits, from zero, and faster for eight digits or more.
[[gnu::always_inline]] inline const char* take_many_digits(const char* next, const char* end, std::uint64_t& number) {
  constexpr std::uint64_t each = 0x0101010101010101;
  number = 0;
  if (end - next >= 8) {
    std::uint64_t word = boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(next)) ^ '0' * each;
    if (((word | (word + 0x76 * each)) & 0x80 * each) == 0) {
      word = (word * (10 * 0x100 + 1) >> 8U) & 0x00ff00ff00ff00ff;
      word = (word * (100 * 0x10000 + 1) >> 16U) & 0x0000ffff0000ffff;
      number = word * (10'000 * 0x100000000 + 1) >> 32U;
      next += 8;
    }
  }
  return take_digits(next, end, number);
}

// A sign, digits, and perhaps a mark and more digits: at most 15 in all, so that one division is exact. Stops before
// any exponent.
template <class End>
[[gnu::always_inline]] inline const char* parse_short_decimal(const char* next, End end, char decimal_mark,
                                                              double& value) {
  const bool negative = next != end && *next == '-';
  const char* const first = next + (negative ? 1 : 0);
  std::uint64_t digits = 0;
  const char* const mark = take_digits(first, end, digits);
  const bool has_mark = mark != end && *mark == decimal_mark;
  const char* const stop = has_mark ? take_digits(mark + 1, end, digits) : mark;
  if (mark == first || stop - first > 15) return nullptr;
  const double power = powers_of_ten[has_mark ? stop - mark - 1 : 0];
  value = from_decimal(static_cast<std::int64_t>(digits), negative ? -power : power);
  return stop;
}

// The nearest double, which must be finite. An integer that no double holds exactly is not a value.
const char* parse_value(const char* next, const char* end, char decimal_mark, double& value);

// Empty unless all of `text` is a value.
std::optional<double> whole_value(std::string_view text, char decimal_mark = '.');
// 32 bits, in decimal or, after "0x", in hexadecimal.
std::optional<std::uint32_t> whole_flags(std::string_view text);

// A number or a time, printed apart from its row.
struct CellText {
  std::array<char, 56> text;
  std::size_t size;

  void end_at(const char* end) { size = end - text.data(); }
};

// Prints doubles with the fewest digits that parse back to them; fastest when they have like decimal places.
class ValuePrinter {
 public:
  static constexpr std::size_t room = 48;
  static constexpr std::size_t values_at_once = 64;

  // May write anywhere in the `room` bytes at `out`. Returns the end of the text.
  char* print(char* out, double value);
  // The same, and faster, for up to values_at_once.
  void print(std::span<const double> values, std::span<CellText> cells);

 private:
  char* print_any(char* out, double value);

  unsigned places_ = 0;
};

}  // namespace dendro
