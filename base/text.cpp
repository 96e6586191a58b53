#include "base/text.h"

#include <fmt/core.h>
#include <boost/locale/utf.hpp>

namespace dendro {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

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
  constexpr std::size_t shown_max = 100;
  std::string text = "\"";
  for (const char letter : bytes.substr(0, shown_max)) {
    const auto byte = static_cast<unsigned char>(letter);
    text += byte < ' ' || byte > '~' ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return text + (bytes.size() > shown_max ? "...\"" : "\"");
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
