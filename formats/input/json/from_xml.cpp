#include "formats/input/json/from_xml.h"

#include <cctype>

#include "base/text.h"
#include "formats/text/json_writer.h"

namespace dendro {

bool is_xml(std::string_view head) {
  head = trimmed(without_byte_order_mark(head), " \t\r\n");
  const bool begins_with_tag =
      head.size() > 1 && head[0] == '<' && (head[1] == '!' || std::isalpha(static_cast<unsigned char>(head[1])) != 0);
  // A header may have names such as <DATE>, and is then followed by rows.
  return head.starts_with("<?xml") || (begins_with_tag && head.substr(0, 65'536).find("</") != std::string_view::npos);
}

Status JsonFromXml::feed(std::string_view bytes, std::string& json) {
  json_ = &json;
  return parser_.feed(bytes);
}

void JsonFromXml::begin_member(std::string_view name) {
  *json_ += std::exchange(open_.back(), Written::members) == Written::key ? '{' : ',';
  json_->append(json_string(name)) += ':';
}

Status JsonFromXml::open(std::string_view name, XmlParser::Attributes attributes) {
  if (!open_.empty()) begin_member(name);
  for (const std::uint64_t line = parser_.line(); line_ < line; ++line_) *json_ += '\n';
  open_.push_back(Written::key);
  attributes.for_each([&](std::string_view key, std::string_view value) {
    begin_member(key);
    *json_ += json_string(value);
  });
  return ok;
}

Status JsonFromXml::close(std::string_view /*name*/, std::string_view text) {
  text = trimmed(text, " \t\r\n");
  const bool is_object = open_.back() == Written::members;
  if (is_object && !text.empty()) begin_member("value");
  if (!is_object || !text.empty()) *json_ += json_string(text);
  if (is_object) *json_ += '}';
  open_.pop_back();
  return ok;
}

}  // namespace dendro
