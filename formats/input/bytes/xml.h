#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct XML_ParserStruct;

namespace dendro {

// Parses XML as it streams. It refuses a document type, and so any entity. Names come without their prefixes.
class XmlParser {
 public:
  class Attributes {
   public:
    explicit Attributes(const char** pairs) : pairs_(pairs) {}
    std::string_view find(std::string_view name) const;
    void for_each(const std::function<void(std::string_view name, std::string_view value)>& visit) const;

   private:
    const char** pairs_;
  };

  class Handler {
   public:
    virtual ~Handler() = default;
    virtual Status open(std::string_view name, Attributes attributes) = 0;
    // `text` is what has come since the last tag, up to limits::row_bytes.
    virtual Status close(std::string_view name, std::string_view text) = 0;
  };

  // With `is_utf8`, the document's own word on its encoding does not count.
  XmlParser(Handler& handler, bool is_utf8);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;
  ~XmlParser();

  // No bytes end the document.
  Status feed(std::string_view bytes);
  std::uint64_t line() const;

 private:
  void note(Status status);

  Handler& handler_;
  XML_ParserStruct* parser_;
  std::string text_;
  std::size_t depth_ = 0;
  std::uint64_t fed_ = 0;
  Status outcome_ = ok;
};

}  // namespace dendro
