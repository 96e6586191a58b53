#include "formats/text/json_cursor.h"

#include <algorithm>

namespace dendro {
namespace {

// Where the string that opens at `at` closes, or the size of the text if it does not.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  while ((at = text.find('"', at + 1)) != std::string_view::npos) {
    const std::size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

}  // namespace

std::size_t json_value_size(std::string_view text) {
  if (text.empty()) return std::string_view::npos;
  if (text[0] != '"' && text[0] != '[' && text[0] != '{') return text.find_first_of(",:]} \t\r\n", 1);
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      at = closing_quote(text, at);
      if (at == text.size()) break;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
    if (depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

std::size_t json_markup_bytes(std::string_view text) {
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    bytes += static_cast<unsigned char>(text[at]) > ' ' ? 1 : 0;
    if (text[at] == '"') at = closing_quote(text, at);
  }
  return bytes;
}

bool JsonCursor::take(char mark) {
  if (ended() || rest_.front() != mark) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string_view JsonCursor::take_value() {
  const std::size_t size = ended() ? std::string_view::npos : json_value_size(rest_);
  if (size == std::string_view::npos) return {};
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

bool JsonCursor::ended() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  return rest_.empty();
}

}  // namespace dendro
