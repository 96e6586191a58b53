#include "formats/input/table/time_columns.h"

#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

Role part_named(std::string_view name, Role before) {
  name = name.substr(0, name.find_first_of("(["));
  if (name.size() > 16) return Role::left_out;
  if (named_one_of(name, {"year", "yr", "yy", "yyyy", "jahr"})) return Role::year;
  if (named_one_of(name, {"doy", "dayofyear", "jday", "julianday"})) return Role::day_of_year;
  if (named_one_of(name, {"day", "dd", "dy", "tag"})) return Role::day;
  if (named_one_of(name, {"hhmm", "hourminute"})) return Role::clock;
  if (named_one_of(name, {"hour", "hh", "hr", "stunde"})) return Role::hour;
  // "Min" may be a minimum, and "Sec" the time elapsed, so these count only in their place.
  if (before == Role::hour && named_one_of(name, {"minute", "min", "mm", "mn", "mi"})) return Role::minute;
  if (before == Role::minute && named_one_of(name, {"second", "sec", "ss", "sekunde"})) return Role::second;
  return named_one_of(name, {"month", "mm", "mo", "mon", "monat"}) ? Role::month : Role::left_out;
}

}  // namespace

std::vector<Role> time_parts_named(std::span<const std::string> names) {
  std::vector<Role> roles;
  for (const std::string& name : names) {
    const Role role = part_named(name, roles.empty() ? Role::left_out : roles.back());
    roles.push_back(role == Role::left_out || std::ranges::count(roles, role) > 0 ? Role::left_out : role);
  }
  return roles;
}

std::optional<std::size_t> year_column(std::span<const std::string> names) {
  const std::vector<Role> roles = time_parts_named(names);
  const auto has = [&](Role role) { return std::ranges::count(roles, role) > 0; };
  if (!has(Role::year) || !(has(Role::day_of_year) || (has(Role::month) && has(Role::day)))) return std::nullopt;
  return std::ranges::find(roles, Role::year) - roles.begin();
}

}  // namespace dendro
