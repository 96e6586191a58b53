#include "base/text.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/locale/utf.hpp>

namespace dendro {

std::size_t find_invalid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    const std::size_t offset = next - text.begin();
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete) return offset;
  }
  return std::string_view::npos;
}

std::string lower_case(std::string_view text) {
  return boost::algorithm::to_lower_copy(std::string(text), std::locale::classic());
}

}  // namespace dendro
