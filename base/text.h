// What all layers do with text.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dendro {

// The offset of the first byte that is not part of a UTF-8 character, or npos.
std::size_t find_invalid_utf8(std::string_view text);
inline bool is_utf8(std::string_view text) { return find_invalid_utf8(text) == std::string_view::npos; }

// Of ASCII letters only.
std::string lower_case(std::string_view text);

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// Users' bytes made fit for a message: in quotes, cut if long, with all but printable UTF-8 escaped.
std::string in_quotes(std::string_view bytes);

// Empty unless `text` is all digits, and fits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

bool equals_ignoring_case(std::string_view left, std::string_view right);
bool starts_ignoring_case(std::string_view text, std::string_view prefix);

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

// Requires a number from 0 to 99. Returns the end.
inline char* put_two_digits(char* out, unsigned number) {
  out[0] = static_cast<char>('0' + number / 10);
  out[1] = static_cast<char>('0' + number % 10);
  return out + 2;
}

// Zero if it begins with none.
template <class T>
T leading_number(std::string_view text) {
  T number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace dendro
