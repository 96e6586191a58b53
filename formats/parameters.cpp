#include "formats/parameters.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace dendro {

std::string spell(Spelling spelling, std::string_view name) {
  std::string text(name);
  if (spelling == Spelling::parameter) return "the parameter " + text;
  std::ranges::replace(text, '_', '-');
  return "--" + text;
}

std::string_view lost_plus_hint(Spelling spelling, std::string_view text) {
  const bool lost_plus = spelling == Spelling::parameter && text.find(' ') != std::string_view::npos;
  return lost_plus ? " (in a URL, + is written %2B)" : "";
}

std::optional<std::uint64_t> size_in(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string unit = lower_case(trimmed(text.substr(digits.size())));
  std::uint64_t factor = unit.empty() || unit == "b" ? 1 : 0;
  std::uint64_t decimal = 1;
  std::uint64_t binary = 1;
  for (const char prefix : {'k', 'm', 'g', 't'}) {
    decimal *= 1000;
    binary *= 1024;
    if (unit == std::string{prefix, 'b'}) factor = decimal;
    if (unit == std::string{prefix, 'i', 'b'}) factor = binary;
  }
  std::uint64_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(parse_unsigned(digits).value_or(0), factor, &bytes);
  return overflows || bytes == 0 ? std::nullopt : std::optional(bytes);
}

Result<Given> Given::check(const Query& query, Spelling spelling, std::span<const Parameter> known,
                           std::initializer_list<std::string_view> others) {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : known) {
    names.push_back(parameter.name);
    if (parameter.kind != Parameter::Kind::repeated && query.find_all(parameter.name).size() > 1) {
      return error(Errc::invalid, "{} is given more than once", spell(spelling, parameter.name));
    }
  }
  names.insert(names.end(), others);
  TRY(query.allow_only(names));
  return Given(query, spelling);
}

Error Given::refuse(std::string_view name, std::string_view text, std::string_view expected) const {
  return error(Errc::invalid, "{} must be {}, not {}{}", spell(spelling_, name), expected, in_quotes(text),
               lost_plus_hint(spelling_, text));
}

}  // namespace dendro
