// Times that are spread over several columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/input/read_options.h"

namespace dendro {

// The part of a time that each name stands for, such as "YY MM DD hh mm", or Role::left_out.
std::vector<Role> time_parts_named(std::span<const std::string> names);
// The year's column, if the names give a whole date in parts.
std::optional<std::size_t> year_column(std::span<const std::string> names);

}  // namespace dendro
