#include "http/formats/text/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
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
  const double size = std::fabs(value);
  const std::int64_t digits = to_decimal(size, powers_of_ten[places_], 0);
  if (digits == 0 || from_decimal(digits, powers_of_ten[places_]) != size) {
    // Readers of JSON take "-0" for the integer, and lose the sign.
    if (value == 0) return std::signbit(value) ? std::copy_n("-0.0", 4, out) : std::copy_n("0", 1, out);
    char* end = std::to_chars(out, out + room, value).ptr;
    const char* mark = std::find(out, end, '.');
    if (mark != end && end - out < 15 && std::all_of<const char*>(mark + 1, end, is_digit)) places_ = end - mark - 1;
    return end;
  }

  const auto whole = static_cast<std::int64_t>(size);
  auto fraction = static_cast<std::uint64_t>(digits - whole * static_cast<std::int64_t>(powers_of_ten[places_]));
  *out = '-';
  out = std::to_chars(out + (value < 0 ? 1 : 0), out + room, whole).ptr;
  *out = '.';
  // Trailing zeros are counted without a branch, which noise would make unpredictable.
  std::uint64_t seen = 0;
  unsigned kept = 0;
  for (char* digit = out + places_; digit != out; --digit, fraction /= 10) {
    *digit = static_cast<char>('0' + fraction % 10);
    seen |= fraction % 10;
    kept += static_cast<unsigned>(seen != 0);
  }
  return out + kept + static_cast<unsigned>(kept != 0);
}

}  // namespace dendro
