#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dendro {

// With padding. Decoding takes only the text that encoding gives.
std::string encode_base64(std::string_view bytes);
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace dendro
