#include "base/text.h"

#include <fmt/core.h>
#include <boost/locale/utf.hpp>

namespace dendro {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

// Not what is malformed, drives a terminal, breaks the line, is invisible or turns the direction of the text.
bool can_be_shown(std::uint32_t letter) {
  const auto within = [letter](std::uint32_t first, std::uint32_t last) { return letter >= first && letter <= last; };
  return within(' ', '~') || (within(0xa0, 0x10ffff) && !within(0x200b, 0x200f) && !within(0x2028, 0x202e) &&
                              !within(0x2060, 0x2069) && letter != 0xfeff);
}

}  // namespace

std::size_t find_invalid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    const std::size_t offset = next - text.begin();
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete) return offset;
  }
  return std::string_view::npos;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = lower(letter);
  return lowered;
}

std::string in_quotes(std::string_view bytes) {
  constexpr std::ptrdiff_t shown_max = 100;
  std::string text = "\"";
  const char* next = bytes.begin();
  while (next != bytes.end() && next - bytes.begin() < shown_max) {
    const char* const first = next;
    if (can_be_shown(boost::locale::utf::utf_traits<char>::decode(next, bytes.end()))) {
      text.append(first, next);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(*first));
      next = first + 1;
    }
  }
  return text + (next != bytes.end() ? "...\"" : "\"");
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && std::ranges::equal(left, right, {}, lower, lower);
}

bool starts_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

}  // namespace dendro
