// Patterns for serials and channels. "*" is a wildcard, and "\*" a star. Backslashes are special only in a run that
// ends at a "*": there each pair stands for one, and one left over escapes the star. So "a\b" matches itself.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// The pattern that matches `name` and nothing else.
std::string exact_pattern(std::string_view name);
// True if it has no wildcard.
bool is_exact(std::string_view pattern);
// The name that an exact pattern matches. Wildcards stay, and can then no longer be told from stars.
std::string without_escapes(std::string_view pattern);
// As check_sensor_name. Escapes do not count toward the length.
Status check_name_pattern(const char* what, std::string_view pattern);

// True also if there are no patterns.
bool matches_any(const std::vector<std::string>& patterns, std::string_view name);
// For a pattern in which every "*" is a wildcard, and every backslash is itself.
bool matches_unescaped(std::string_view pattern, std::string_view name);

}  // namespace dendro
