#include "storage/sensor/line_name.h"

namespace dendro {
namespace {

// Takes the text up to the first of `stops` that is not escaped, or all of it.
std::string_view take_until(std::string_view& text, std::string_view stops, bool backslashes_pair) {
  std::size_t at = 0;
  while (at < text.size() && stops.find(text[at]) == std::string_view::npos)
    at += text[at] == '\\' && (backslashes_pair || !text.substr(at).starts_with(R"(\\)")) ? 2 : 1;
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(taken.size());
  return taken;
}

Tags parse_line_name(std::string_view rest, bool backslashes_pair) {
  const auto take = [&](std::string_view stops) {
    return without_line_escapes(take_until(rest, stops, backslashes_pair), backslashes_pair);
  };
  const auto pass = [&](char letter) {
    const bool is_there = rest.starts_with(letter);
    rest.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  std::string measurement = take(", ");
  Tags tags;
  while (pass(',')) {
    std::string key = take(",= ");
    std::string value = pass('=') ? take(",= ") : "";
    if (key.empty() || value.empty() || !tags.emplace(std::move(key), std::move(value)).second) return {};
  }
  if (measurement.empty() || tags.empty() || !rest.empty()) return {};
  tags.emplace(measurement_tag, std::move(measurement));
  return tags;
}

}  // namespace

std::string without_line_escapes(std::string_view text, bool backslashes_pair) {
  const std::string_view escaped = backslashes_pair ? ",= \\" : ",= ";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escapes =
        text[at] == '\\' && at + 1 < text.size() && escaped.find(text[at + 1]) != std::string_view::npos;
    plain += text[escapes ? ++at : at];
  }
  return plain;
}

std::string_view measurement_in(std::string_view line_name) { return take_until(line_name, ",", true); }

Tags tags_in(std::string_view line_name) {
  if (line_name.find('=') == std::string_view::npos) return {};
  Tags tags = parse_line_name(line_name, true);
  return tags.empty() ? parse_line_name(line_name, false) : tags;
}

}  // namespace dendro
