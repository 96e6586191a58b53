#include "formats/text/number_text.h"

#include "base/vectorised.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace dendro {
namespace {

bool is_rounded_integer(std::string_view text, double value) {
  if (std::fabs(value) < 0x1p53) return false;
  text.remove_prefix(text.find_first_not_of("-0"));
  if (!std::all_of(text.begin(), text.end(), is_digit)) return false;
  std::array<char, 320> exact{};
  const char* end = std::to_chars(exact.begin(), exact.end(), std::fabs(value), std::chars_format::fixed, 0).ptr;
  return text != std::string_view(exact.data(), end);
}

constexpr unsigned short_places_max = 7;

// The digits of a value that is exactly eight of them with these places, a byte each, the first lowest. Else zero.
[[gnu::always_inline]] inline std::uint64_t short_digits(double value, double power) {
  const double size = std::fabs(value);
  const std::int64_t near = to_decimal(size, power, 0);
  const bool fits = (near < 100'000'000 ? 1U : 0U) + (from_decimal(near, power) == size ? 1U : 0U) == 2;
  const std::uint64_t digits = fits ? near : 0;
  const std::uint64_t myriads = digits * 109'951'163 >> 40U;
  std::uint64_t word = myriads | (digits - 10'000 * myriads) << 32U;
  const std::uint64_t hundreds = word * 10'486 >> 20U & 0x0000007f0000007f;
  word = hundreds | (word - 100 * hundreds) << 16U;
  const std::uint64_t tens = word * 103 >> 10U & 0x000f000f000f000f;
  return tens | (word - 10 * tens) << 8U;
}

// Without needless zeros, and without a branch, which noise would make unpredictable.
[[gnu::always_inline]] inline char* print_short(char* out, bool negative, std::uint64_t word, unsigned places) {
  const unsigned leading = std::min<unsigned>(std::countr_zero(word) / 8, 7 - places);
  const unsigned kept = places - std::min<unsigned>(std::countl_zero(word) / 8, places);
  word |= 0x3030303030303030;
  *out = '-';
  auto* next = reinterpret_cast<unsigned char*>(out) + (negative ? 1 : 0);
  boost::endian::store_little_u64(next, word >> 8 * leading);
  next += 8 - places - leading;
  boost::endian::store_little_u64(next, (word >> 8 * (7 - places) & ~std::uint64_t{0xff}) | '.');
  return reinterpret_cast<char*>(next) + kept + (kept != 0 ? 1 : 0);
}

// Returns the values that are left, as bits. In two passes, of which the first is vectorised.
DENDRO_VECTORISED std::uint64_t print_all_short(std::span<const double> values, unsigned places,
                                                std::span<CellText> cells) {
  std::array<std::uint64_t, ValuePrinter::values_at_once> words{};
  const double power = powers_of_ten[places];
  for (std::size_t i = 0; i < values.size(); ++i) words[i] = short_digits(values[i], power);
  std::uint64_t left = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    left |= std::uint64_t{words[i] == 0 ? 1U : 0U} << i;
    cells[i].end_at(print_short(cells[i].text.data(), std::signbit(values[i]), words[i], places));
  }
  return left;
}

}  // namespace

const char* parse_value(const char* next, const char* end, char decimal_mark, double& value) {
  if (end - next > 1 && *next == '+' && next[1] != '-') ++next;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto [stop, failure] = fast_float::from_chars_advanced(next, end, value, options);
  if (failure != std::errc{} || !std::isfinite(value) || is_rounded_integer({next, stop}, value)) return nullptr;
  return stop;
}

std::optional<double> whole_value(std::string_view text, char decimal_mark) {
  double value = 0;
  if (text.empty() || parse_value(text.begin(), text.end(), decimal_mark, value) != text.end()) return std::nullopt;
  return value;
}

std::optional<std::uint32_t> whole_flags(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  std::uint32_t flags = 0;
  const auto [stop, failure] = std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), flags, hex ? 16 : 10);
  // A spreadsheet or a data frame may have made the column a decimal one.
  const std::string_view rest(stop, text.end());
  const bool whole =
      rest.empty() || ((rest[0] == '.' || rest[0] == ',') && rest.find_first_not_of('0', 1) == rest.npos);
  return failure == std::errc{} && whole ? std::optional(flags) : std::nullopt;
}

char* ValuePrinter::print(char* out, double value) {
  const std::uint64_t word = short_digits(value, powers_of_ten[places_]);
  return word != 0 ? print_short(out, value < 0, word, places_) : print_any(out, value);
}

void ValuePrinter::print(std::span<const double> values, std::span<CellText> cells) {
  for (std::uint64_t left = print_all_short(values, places_, cells); left != 0; left &= left - 1) {
    const auto i = static_cast<std::size_t>(std::countr_zero(left));
    cells[i].end_at(print_any(cells[i].text.data(), values[i]));
  }
}

char* ValuePrinter::print_any(char* out, double value) {
  // Readers of JSON take "-0" for the integer, and lose the sign.
  if (value == 0) return std::signbit(value) ? std::copy_n("-0.0", 4, out) : std::copy_n("0", 1, out);
  // Without an exponent wherever print_short() might have been used, so that a value's text is its own.
  const bool plain = std::fabs(value) >= 1e-7 && std::fabs(value) < 1e15;
  char* const end =
      (plain ? std::to_chars(out, out + room, value, std::chars_format::fixed) : std::to_chars(out, out + room, value))
          .ptr;
  if (plain && end - out <= 10) {
    const auto places = static_cast<unsigned>(end - std::min<const char*>(std::find(out, end, '.') + 1, end));
    if (places <= short_places_max && (places > places_ || end - out - places + places_ > 9)) places_ = places;
  }
  return end;
}

}  // namespace dendro
