#include "formats/text/json_writer.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace dendro {

std::string json_string(std::string_view text, bool ascii_only) {
  return nlohmann::json(text).dump(-1, ' ', ascii_only, nlohmann::json::error_handler_t::replace);
}

JsonWriter& JsonWriter::key(std::string_view name) { return value(name).end_with(':'); }

JsonWriter& JsonWriter::value(std::string_view text) {
  const auto plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (!std::all_of(text.begin(), text.end(), plain)) return raw(json_string(text));
  begin_value();
  out_.append(1, '"').append(text).append(1, '"');
  return *this;
}

JsonWriter& JsonWriter::value(double number) { return raw(fmt::format("{}", number)); }

}  // namespace dendro
