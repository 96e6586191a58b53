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
inline Result<Json> parse_json(std::string_view text) {
  const auto bound = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > json_depth_max) throw std::length_error("depth");
    return true;
  };
  try {
    return Json::parse(text, bound);
  } catch (const std::length_error&) {
    return error(Errc::too_large, "the JSON is nested deeper than the limit of {} levels", json_depth_max);
  } catch (const Json::exception& failure) {
    const std::string_view reason = failure.what();  // After the library's own code for it.
    return error(Errc::invalid, "the body is not JSON: {}", reason.substr(reason.find(' ') + 1, 200));
  }
}

}  // namespace dendro
