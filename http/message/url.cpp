#include "http/message/url.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "http/message/headers.h"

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

std::string in_quotes(std::string_view bytes) {
  constexpr std::size_t shown_max = 100;
  std::string text = "\"";
  for (const char letter : bytes.substr(0, shown_max)) {
    const auto byte = static_cast<unsigned char>(letter);
    text += byte < ' ' || byte > '~' ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return text + (bytes.size() > shown_max ? "...\"" : "\"");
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

Status Query::allow_only(std::span<const std::string_view> known) const {
  for (const auto& [name, value] : parameters_) {
    if (std::ranges::find(known, name) != known.end()) continue;
    std::string list;
    for (const std::string_view other : known) list.append(list.empty() ? "" : ", ").append(other);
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

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

Result<Endpoint> Endpoint::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of(bracketed ? "/@ " : "/@ :[]") != std::string_view::npos) {
    return error(Errc::invalid, "{} is not of the form HOST:PORT, such as 127.0.0.1:8098", in_quotes(text));
  }
  const std::uint64_t port = parse_unsigned(text.substr(colon + 1)).value_or(0);
  if (port == 0 || port > UINT16_MAX) {
    return error(Errc::invalid, "the port in {} must be a number from 1 to 65535", in_quotes(text));
  }
  return Endpoint{std::string(host), static_cast<std::uint16_t>(port)};
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace dendro
