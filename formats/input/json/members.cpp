#include "formats/input/json/members.h"

#include <simdjson.h>

#include "base/text.h"

namespace dendro {
namespace {

simdjson::error_code read_member(simdjson::ondemand::field& field, JsonMember& member) {
  std::string_view key;
  SIMDJSON_TRY(field.unescaped_key().get(key));
  if (member.key != key) member = {std::string(key)};
  const std::string_view token = field.value().raw_json_token();
  member.is_string = token.starts_with('"');
  member.is_nested = token.starts_with('{') || token.starts_with('[');
  member.text = token.substr(0, token.find_last_not_of(" \t\r") + 1);
  if (member.text == "null") member.text = {};
  return member.is_string ? field.value().get_string().get(member.text) : simdjson::SUCCESS;
}

}  // namespace

struct JsonLineReader::Parser {
  std::string padded;
  simdjson::ondemand::parser parser;

  // `room` is how many bytes may be read after the line.
  simdjson::error_code parse(std::string_view line, std::size_t room, std::vector<JsonMember>& members,
                             std::size_t& count) {
    if (room < simdjson::SIMDJSON_PADDING) {
      padded.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
      line = {padded.data(), line.size()};
    }
    simdjson::ondemand::document document;
    simdjson::ondemand::object object;
    SIMDJSON_TRY(parser.iterate(line.data(), line.size(), line.size() + simdjson::SIMDJSON_PADDING).get(document));
    SIMDJSON_TRY(document.get_object().get(object));
    for (auto each : object) {
      simdjson::ondemand::field field;
      SIMDJSON_TRY(std::move(each).get(field));
      if (count == limits::columns_max) return simdjson::CAPACITY;
      if (count == members.size()) members.emplace_back();
      SIMDJSON_TRY(read_member(field, members[count++]));
    }
    return document.current_location().error() == simdjson::SUCCESS ? simdjson::TAPE_ERROR : simdjson::SUCCESS;
  }
};

JsonLineReader::JsonLineReader(std::string_view text, const ReadOptions& options)
    : options_(options), rest_(text), parser_(std::make_unique<Parser>()) {}

JsonLineReader::~JsonLineReader() = default;

bool JsonLineReader::next() {
  while (!rest_.empty()) {
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line_.size() + 1);
    ++lines_;
    if (line_.find_first_not_of(" \t\r") != std::string_view::npos) return true;
  }
  return false;
}

Status JsonLineReader::parse() {
  count_ = 0;
  const simdjson::error_code failure = parser_->parse(line_, rest_.size(), members_, count_);
  if (failure == simdjson::SUCCESS) return ok;
  if (failure == simdjson::UTF8_ERROR)
    return error(Errc::invalid, "the text is not UTF-8: name its encoding with {}", options_.spelt("encoding"))
        .because(Cause::not_utf8);
  if (failure == simdjson::CAPACITY)
    return error(Errc::too_large, "the record has more than the limit of {} keys", limits::columns_max);
  return error(Errc::invalid, "{} is not one JSON object", in_quotes(line_));
}

}  // namespace dendro
