#include "http/formats/text/json_text.h"

#include <nlohmann/json.hpp>

namespace dendro {

std::string json_string(std::string_view text, bool ascii_only) {
  return nlohmann::json(text).dump(-1, ' ', ascii_only, nlohmann::json::error_handler_t::replace);
}

}  // namespace dendro
