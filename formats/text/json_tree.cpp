#include "formats/text/json_tree.h"

#include <simdjson.h>

#include <charconv>

#include "formats/text/json_writer.h"

namespace dendro {
namespace {

namespace json = simdjson::ondemand;
using Type = JsonNode::Type;

simdjson::error_code read_node(json::value value, std::string_view key, std::size_t depth,
                               std::vector<JsonNode>& nodes);

simdjson::error_code read_children(json::value value, bool is_object, std::size_t depth, std::vector<JsonNode>& nodes) {
  if (depth > JsonParser::depth_max) return simdjson::DEPTH_ERROR;
  if (is_object) {
    json::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto each : object) {
      json::field field;
      std::string_view key;
      SIMDJSON_TRY(std::move(each).get(field));
      SIMDJSON_TRY(field.unescaped_key().get(key));
      SIMDJSON_TRY(read_node(field.value(), key, depth, nodes));
    }
    return simdjson::SUCCESS;
  }
  json::array array;
  SIMDJSON_TRY(value.get_array().get(array));
  for (auto each : array) {
    SIMDJSON_TRY(each.error());
    SIMDJSON_TRY(read_node(each.value_unsafe(), {}, depth, nodes));
  }
  return simdjson::SUCCESS;
}

simdjson::error_code read_node(json::value value, std::string_view key, std::size_t depth,
                               std::vector<JsonNode>& nodes) {
  std::string_view token = value.raw_json_token();
  const std::size_t index = nodes.size();
  JsonNode& node = nodes.emplace_back();
  node.key = key;
  if (token.starts_with('"')) {
    node.type = Type::string;
    return value.get_string().get(node.text);
  }
  if (token.starts_with('{') || token.starts_with('[')) {
    node.type = token.starts_with('{') ? Type::object : Type::array;
    SIMDJSON_TRY(read_children(value, token.starts_with('{'), depth + 1, nodes));
    nodes[index].extent = static_cast<std::uint32_t>(nodes.size() - index);
    return simdjson::SUCCESS;
  }
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
  node.text = token;
  node.type = token == "null" ? Type::null : token == "true" || token == "false" ? Type::boolean : Type::number;
  return !node.is(Type::number) || is_json_number(token) ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
}

void write_node(JsonWriter& json, const JsonNode& node) {
  if (node.is(Type::array)) {
    json.open_array();
    for (const JsonNode& element : node) write_node(json, element);
    json.close_array();
  } else if (node.is(Type::object)) {
    json.open_object();
    for (const JsonNode& member : node) write_node(json.key(member.key), member);
    json.close_object();
  } else if (node.is(Type::string)) {
    json.value(node.text);
  } else {
    json.raw(node.text);
  }
}

}  // namespace

bool is_json_number(std::string_view text) {
  const auto take = [&](char one, char other) {
    const bool there = !text.empty() && (text.front() == one || text.front() == other);
    if (there) text.remove_prefix(1);
    return there;
  };
  const auto take_digits = [&] {
    std::size_t count = 0;
    while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
    text.remove_prefix(count);
    return count > 0;
  };
  take('-', '-');
  if (!take('0', '0') && !take_digits()) return false;
  if (take('.', '.') && !take_digits()) return false;
  if (!take('e', 'E')) return text.empty();
  take('+', '-');
  return take_digits() && text.empty();
}

const JsonNode* JsonNode::find(std::string_view name) const {
  const JsonNode* found = nullptr;
  for (const JsonNode& member : *this) found = is(Type::object) && member.key == name ? &member : found;
  return found;
}

std::optional<std::int64_t> JsonNode::integer() const {
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  return is(Type::number) && failure == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string JsonNode::dump() const {
  std::string out;
  JsonWriter json(out);
  write_node(json, *this);
  return out;
}

struct JsonParser::State {
  json::parser parser;
  std::string text;
  std::vector<JsonNode> nodes;

  // The text is put in an array, as the library has other calls for a document that is a lone number or string.
  simdjson::error_code parse(std::string_view input) {
    text.assign(1, '[').append(input).append(1, ']').append(simdjson::SIMDJSON_PADDING, ' ');
    nodes.clear();
    json::document document;
    json::value array;
    SIMDJSON_TRY(parser.iterate(text.data(), input.size() + 2, text.size()).get(document));
    SIMDJSON_TRY(document.get_value().get(array));
    SIMDJSON_TRY(read_children(array, false, 0, nodes));
    if (nodes.empty()) return simdjson::EMPTY;
    const bool ended = document.current_location().error() != simdjson::SUCCESS;
    return ended && nodes.front().extent == nodes.size() ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
  }
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

Result<const JsonNode*> JsonParser::parse(std::string_view text) {
  const simdjson::error_code failure = state_->parse(text);
  if (failure == simdjson::DEPTH_ERROR)
    return error(Errc::too_large, "it is nested deeper than the limit of {} levels", depth_max);
  if (failure != simdjson::SUCCESS) return error(Errc::invalid, "{}", simdjson::error_message(failure));
  return &std::as_const(state_->nodes).front();
}

}  // namespace dendro
