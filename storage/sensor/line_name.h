// What line protocol calls a series: "weather,location=San\ Francisco", a measurement and its tags, with their escapes.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace dendro {

using Tags = std::map<std::string, std::string>;

// The key under which the measurement counts as a tag.
inline constexpr std::string_view measurement_tag = "_measurement";

// Some clients double a backslash, and then `backslashes_pair`. Telegraf leaves it single.
std::string without_line_escapes(std::string_view text, bool backslashes_pair);

// With its escapes.
std::string_view measurement_in(std::string_view line_name);
// Without their escapes, and with the measurement. None unless the name has the form of a line's, with a tag.
Tags tags_in(std::string_view line_name);

}  // namespace dendro
