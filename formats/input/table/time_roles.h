#pragma once

#include "formats/input/table/contents.h"

namespace dendro {

// Gives their roles to all the columns that a row's time is spread over. `told` are those that the user has named.
Status assign_time_roles(const FoundTable& table, const std::vector<ColumnContents>& contents,
                         const std::vector<std::size_t>& told, Layout& layout);
// Finds the columns of values that are named for times of day, if each row is a day. Requires all roles.
void assign_times_of_day(const FoundTable& table, const std::vector<ColumnContents>& contents, Layout& layout);

// Gives the role to the first free column that `fits`, unless some column has it.
template <class Fits>
bool give_role(Layout& layout, Role role, Fits fits) {
  if (layout.has(role)) return false;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    if (layout.columns[i].role != Role::left_out || !fits(i)) continue;
    layout.columns[i].role = role;
    return true;
  }
  return false;
}

}  // namespace dendro
