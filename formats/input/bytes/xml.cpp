#include "formats/input/bytes/xml.h"

#include <expat.h>

#include "base/limits_input.h"

namespace dendro {
namespace {

std::string_view without_prefix(std::string_view name) { return name.substr(name.rfind(':') + 1); }

}  // namespace

std::string_view XmlParser::Attributes::find(std::string_view name) const {
  for (const char** pair = pairs_; pair[0] != nullptr; pair += 2) {
    if (without_prefix(pair[0]) == name) return pair[1];
  }
  return {};
}

void XmlParser::Attributes::for_each(const std::function<void(std::string_view, std::string_view)>& visit) const {
  for (const char** pair = pairs_; pair[0] != nullptr; pair += 2) {
    const std::string_view name = pair[0];
    if (!name.starts_with("xmlns") && !name.starts_with("xsi:")) visit(without_prefix(name), pair[1]);
  }
}

XmlParser::XmlParser(Handler& handler, bool is_utf8)
    : handler_(handler), parser_(XML_ParserCreate(is_utf8 ? "UTF-8" : nullptr)) {
  INVARIANT(parser_ != nullptr);
  XML_SetUserData(parser_, this);
  XML_SetStartElementHandler(parser_, [](void* own, const char* name, const char** attributes) {
    auto& self = *static_cast<XmlParser*>(own);
    self.text_.clear();
    if (++self.depth_ > limits::document_depth)
      self.note(error(Errc::too_large, "the XML is nested more than {} deep", limits::document_depth));
    if (self.outcome_) self.note(self.handler_.open(without_prefix(name), Attributes(attributes)));
  });
  XML_SetEndElementHandler(parser_, [](void* own, const char* name) {
    auto& self = *static_cast<XmlParser*>(own);
    --self.depth_;
    if (self.outcome_) self.note(self.handler_.close(without_prefix(name), self.text_));
    self.text_.clear();
  });
  XML_SetCharacterDataHandler(parser_, [](void* own, const char* text, int size) {
    auto& self = *static_cast<XmlParser*>(own);
    if (self.text_.append(text, static_cast<std::size_t>(size)).size() > limits::row_bytes)
      self.note(error(Errc::too_large, "the XML has a text of more than {} bytes", limits::row_bytes));
  });
  XML_SetStartDoctypeDeclHandler(parser_, [](void* own, const char*, const char*, const char*, int) {
    static_cast<XmlParser*>(own)->note(
        error(Errc::invalid, "the XML has a DOCTYPE, which is not read: take that line out"));
  });
}

XmlParser::~XmlParser() { XML_ParserFree(parser_); }

void XmlParser::note(Status status) {
  if (status || !outcome_) return;
  outcome_ = std::move(status);
  XML_StopParser(parser_, XML_FALSE);
}

std::uint64_t XmlParser::line() const { return XML_GetCurrentLineNumber(parser_); }

Status XmlParser::feed(std::string_view bytes) {
  do {
    const std::string_view piece = bytes.substr(0, limits::block_bytes);
    const auto status = XML_Parse(parser_, piece.data(), static_cast<int>(piece.size()), piece.empty() ? 1 : 0);
    TRY(outcome_);
    if (status != XML_STATUS_OK)
      return error(Errc::invalid, "the XML is malformed at line {}: {}", line(),
                   XML_ErrorString(XML_GetErrorCode(parser_)));
    // The parser keeps a tag or a comment until its end, and reads it again with each piece.
    fed_ += piece.size();
    if (const XML_Index parsed = XML_GetCurrentByteIndex(parser_);
        fed_ - static_cast<std::uint64_t>(std::max<XML_Index>(parsed, 0)) > 4 * limits::row_bytes)
      return error(Errc::too_large, "the XML has a tag of more than {} bytes", limits::row_bytes);
    bytes.remove_prefix(piece.size());
  } while (!bytes.empty());
  return ok;
}

}  // namespace dendro
