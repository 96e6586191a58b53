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
  const bool lost_plus = spelling_ == Spelling::parameter && text.find(' ') != std::string_view::npos;
  return error(Errc::invalid, "{} must be {}, not {}{}", spell(spelling_, name), expected, in_quotes(text),
               lost_plus ? " (in a URL, + is written %2B)" : "");
}

}  // namespace dendro
