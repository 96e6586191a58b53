#include "storage/sensor/name_pattern.h"

#include <algorithm>

#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

// No name holds it, so it can stand for the wildcard in a pattern whose stars are literal.
constexpr char resolved_wildcard = '\0';

std::size_t backslashes_ending(std::string_view text) { return text.size() - (text.find_last_not_of('\\') + 1); }

// Takes the escapes out, and writes `wildcard` for each wildcard.
std::string resolve_escapes(std::string_view pattern, char wildcard) {
  std::string resolved;
  for (const char letter : pattern) {
    const std::size_t backslashes = letter == '*' ? backslashes_ending(resolved) : 0;
    resolved.resize(resolved.size() - (backslashes + 1) / 2);
    resolved += letter == '*' && backslashes % 2 == 0 ? wildcard : letter;
  }
  return resolved;
}

bool matches_with(char wildcard, std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find(wildcard);
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find(wildcard)) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
  return name.ends_with(pattern);
}

}  // namespace

std::string exact_pattern(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    if (letter == '*') pattern.append(backslashes_ending(pattern) + 1, '\\');
    pattern += letter;
  }
  return pattern;
}

bool is_exact(std::string_view pattern) {
  return resolve_escapes(pattern, resolved_wildcard).find(resolved_wildcard) == std::string::npos;
}

std::string without_escapes(std::string_view pattern) { return resolve_escapes(pattern, '*'); }

Status check_name_pattern(const char* what, std::string_view pattern) {
  return check_sensor_name(what, without_escapes(pattern));
}

bool matches_any(const std::vector<std::string>& patterns, std::string_view name) {
  const auto matches = [name](const std::string& pattern) {
    if (pattern.find("\\*") == std::string::npos) return matches_unescaped(pattern, name);
    return matches_with(resolved_wildcard, resolve_escapes(pattern, resolved_wildcard), name);
  };
  return patterns.empty() || std::ranges::any_of(patterns, matches);
}

bool matches_unescaped(std::string_view pattern, std::string_view name) { return matches_with('*', pattern, name); }

}  // namespace dendro
