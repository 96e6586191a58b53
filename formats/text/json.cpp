#include "formats/text/json.h"

namespace dendro {
namespace {

// The parser's own way to tell the depth, a callback, takes quadratic time.
bool nests_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= json_depth_max; ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++at;
    if (!in_string && (letter == '[' || letter == '{')) ++depth;
    if (!in_string && (letter == ']' || letter == '}')) --depth;
  }
  return depth > json_depth_max;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (nests_too_deep(text)) {
    return error(Errc::too_large, "the JSON is nested deeper than the limit of {} levels", json_depth_max);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& failure) {
    const std::string_view reason = failure.what();  // After the library's own code for it.
    return error(Errc::invalid, "the body is not JSON: {}", reason.substr(reason.find(' ') + 1, 200));
  }
}

}  // namespace dendro
