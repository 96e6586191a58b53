#include "formats/text/json_text.h"

#include <nlohmann/json.hpp>

namespace dendro {

std::string json_string(std::string_view text, bool ascii_only) {
  return nlohmann::json(text).dump(-1, ' ', ascii_only, nlohmann::json::error_handler_t::replace);
}

void append_json_string(std::string& out, std::string_view text) {
  const auto plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::all_of(text.begin(), text.end(), plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += json_string(text);
  }
}

}  // namespace dendro
