#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dendro {

// Turns a stream in one encoding into another.
class Decoder {
 public:
  // Empty if the encoding is unknown.
  static std::optional<Decoder> open(const std::string& from, const std::string& to = "UTF-8");

  // Appends the text of `bytes`, of which the last character may be incomplete. False if they are invalid.
  bool decode(std::string_view bytes, std::string& out);
  bool ends_whole() const { return undecoded_.empty(); }

 private:
  explicit Decoder(iconv_t converter) : converter_(converter, iconv_close) {}

  std::unique_ptr<void, int (*)(iconv_t)> converter_;
  std::string undecoded_;
};

}  // namespace dendro
