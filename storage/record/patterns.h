// Users' regular expressions, in RE2's syntax. Each thread keeps those that it has compiled.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace dendro {

Status check_pattern(const std::string& pattern);
// False for a pattern that fails its check.
bool matches_whole(const std::string& pattern, std::string_view text);
// A pattern for any text that has this word in it, in any case.
std::string pattern_for_word(std::string_view word);

}  // namespace dendro
