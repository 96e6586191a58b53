// Slow to compile: include it only where JSON is made or taken apart.
#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace dendro {

using Json = nlohmann::json;

// One line. Names may be any bytes, and those that are not UTF-8 become U+FFFD.
inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace dendro
