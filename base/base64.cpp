#include "base/base64.h"

#include <boost/beast/core/detail/base64.hpp>

namespace dendro {

namespace base64 = boost::beast::detail::base64;

std::string encode_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  std::string bytes(base64::decoded_size(text.size()), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  // The decoder stops quietly at a foreign character.
  if (encode_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace dendro
