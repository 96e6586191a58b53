// Slow to compile: include it only where JSON is made or taken apart.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "base/result.h"

namespace dendro {

using Json = nlohmann::json;

// One line. Names may be any bytes, and those that are not UTF-8 become U+FFFD.
inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline constexpr int json_depth_max = 64;

// For JSON from a client. Its depth is bounded, because copying, comparing and printing a Json all recurse.
Result<Json> parse_json(std::string_view text);

}  // namespace dendro
