#include "storage/datatype/big_integer.h"

#include <boost/multiprecision/cpp_int.hpp>

namespace dendro {

bool is_decimal(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos &&
         (text.size() == 1 || text.front() != '0');
}

std::optional<std::string> add_decimals(std::string_view a, std::string_view b) {
  using Integer =
      boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;
  if (!is_decimal(a) || !is_decimal(b)) return std::nullopt;
  return (Integer(std::string(a)) + Integer(std::string(b))).str();
}

std::string negated(std::string_view decimal) {
  return decimal.starts_with('-') ? std::string(decimal.substr(1)) : '-' + std::string(decimal);
}

}  // namespace dendro
