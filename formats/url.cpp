#include "formats/url.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"

namespace dendro {

std::string url_encode(std::string_view bytes) {
  std::string text;
  for (const char letter : bytes) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
        std::string_view("-._~").find(letter) != std::string_view::npos) {
      text += letter;
    } else {
      text += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return text;
}

std::string url_decode(std::string_view text) {
  std::string bytes(text);
  std::size_t size = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at] == '+' ? ' ' : text[at];
    if (unsigned char escaped = 0; byte == '%' && at + 2 < text.size()) {
      const char* end = text.data() + at + 3;
      if (std::from_chars(end - 2, end, escaped, 16).ptr == end) {
        byte = escaped;
        at += 2;
      }
    }
    bytes[size++] = static_cast<char>(byte);
  }
  bytes.resize(size);
  return bytes;
}

Query::Query(std::string_view encoded) {
  while (!encoded.empty()) {
    const std::string_view item = encoded.substr(0, encoded.find('&'));
    encoded.remove_prefix(std::min(item.size() + 1, encoded.size()));
    if (item.empty()) continue;
    const std::string_view name = item.substr(0, item.find('='));
    parameters_.emplace_back(url_decode(name), url_decode(item.substr(std::min(name.size() + 1, item.size()))));
  }
}

std::optional<std::string_view> Query::find(std::string_view name) const {
  for (const auto& [key, value] : parameters_) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::vector<std::string> Query::find_all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : parameters_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

Result<std::optional<bool>> Query::boolean(std::string_view name) const {
  const auto text = find(name);
  if (!text) return std::optional<bool>();
  if (equals_ignoring_case(*text, "true")) return std::optional(true);
  if (equals_ignoring_case(*text, "false")) return std::optional(false);
  return error(Errc::invalid, "{} query parameter must be true or false", name);
}

Result<std::optional<std::uint64_t>> Query::number(std::string_view name) const {
  const auto text = find(name);
  const auto value = text ? parse_unsigned(*text) : std::nullopt;
  if (text && !value) {
    return error(Errc::invalid, "{} query parameter must be a whole number, not {}", name, in_quotes(*text));
  }
  return value;
}

std::vector<std::string> Query::take(std::string_view name) {
  std::vector<std::string> values = find_all(name);
  std::erase_if(parameters_, [name](const auto& parameter) { return parameter.first == name; });
  taken_.emplace_back(name);
  return values;
}

Status Query::allow_only(std::span<const std::string_view> known) const {
  for (const auto& [name, value] : parameters_) {
    if (std::ranges::find(known, name) != known.end()) continue;
    std::string list;
    for (const std::string_view other : known) list.append(list.empty() ? "" : ", ").append(other);
    for (const std::string& other : taken_) {
      if (std::ranges::count(known, other) == 0) list.append(list.empty() ? "" : ", ").append(other);
    }
    return error(Errc::invalid, "unknown parameter {}; this route takes {}", in_quotes(name),
                 list.empty() ? "none" : list);
  }
  return ok;
}

std::string Query::encoded() const {
  std::string text;
  for (const auto& [name, value] : parameters_) {
    text += fmt::format("{}{}={}", text.empty() ? '?' : '&', url_encode(name), url_encode(value));
  }
  return text;
}

}  // namespace dendro
