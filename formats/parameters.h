// Settings that are a route's parameters and also a command's flags, so that one parser serves both.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "formats/url.h"

namespace dendro {

struct Parameter {
  enum class Kind : std::uint8_t { single, repeated, boolean };
  std::string_view name;  // As in a URL. The flag has dashes for underscores.
  std::string_view value_name;
  std::string_view help;
  Kind kind = Kind::single;
};

// How messages name a setting.
enum class Spelling : std::uint8_t { parameter, flag };

// "--time-unit" or "the parameter time_unit".
std::string spell(Spelling spelling, std::string_view name);

// What to add to the refusal of a text in which a space may have been a "+". Else empty.
std::string_view lost_plus_hint(Spelling spelling, std::string_view text);

// A number of bytes from 1, alone or with a unit from kB to TB or from KiB to TiB.
std::optional<std::uint64_t> size_in(std::string_view text);

// The values given for some parameters.
class Given {
 public:
  // Refuses a parameter that is neither `known` nor among `others`, and one that is repeated but may not be.
  static Result<Given> check(const Query& query, Spelling spelling, std::span<const Parameter> known,
                             std::initializer_list<std::string_view> others);

  // Sets `target` if the parameter is there. `parse` returns an optional, which is empty for text that is not
  // `expected`.
  template <class Target, class Parse>
  Status read(std::string_view name, Target& target, Parse parse, std::string_view expected) const {
    const auto text = query_.find(name);
    if (!text) return ok;
    auto value = parse(*text);
    if (!value) return refuse(name, *text, expected);
    target = std::move(*value);
    return ok;
  }
  Error refuse(std::string_view name, std::string_view text, std::string_view expected) const;

 private:
  Given(const Query& query, Spelling spelling) : query_(query), spelling_(spelling) {}

  const Query& query_;
  Spelling spelling_;
};

}  // namespace dendro
