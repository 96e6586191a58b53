#pragma once

#include "formats/input/bytes/xml.h"

namespace dendro {

bool is_xml(std::string_view head);

// Writes XML as JSON, line for line. An element is a member, whose key may repeat. One that has attributes or children
// is an object, and its text is then its "value".
class JsonFromXml final : private XmlParser::Handler {
 public:
  explicit JsonFromXml(bool is_utf8) : parser_(*this, is_utf8) {}
  // Appends to `json`. No bytes end the document.
  Status feed(std::string_view bytes, std::string& json);

 private:
  enum class Written : std::uint8_t { key, members };

  Status open(std::string_view name, XmlParser::Attributes attributes) override;
  Status close(std::string_view name, std::string_view text) override;
  void begin_member(std::string_view name);

  XmlParser parser_;
  std::string* json_ = nullptr;
  std::vector<Written> open_;
  std::uint64_t line_ = 1;
};

}  // namespace dendro
