// Some proxies alter a request without a word: nginx drops headers with an underscore, and may decode a path. A client
// can therefore say what it has sent, and a node refuses the request if something else arrives.
#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace dendro {

// The path as the client wrote it, without a proxy's prefix.
inline constexpr std::string_view sent_path_header = "X-Dendro-Sent-Path";
// How many of its headers have fragile names.
inline constexpr std::string_view sent_fragile_header = "X-Dendro-Sent-Fragile";

inline bool is_fragile_name(std::string_view header) {
  return !std::ranges::all_of(header, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; });
}

// True if decoding the path, or resolving its dots, would make it name something else.
inline bool is_fragile_path(std::string_view path) {
  const auto has = [&](std::string_view text) { return path.find(text) != std::string_view::npos; };
  return has("%2F") || has("%2B") || has("/.");
}

}  // namespace dendro
