#pragma once

#include <string>
#include <string_view>

namespace dendro {

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text, bool ascii_only = false);
void append_json_string(std::string& out, std::string_view text);

}  // namespace dendro
