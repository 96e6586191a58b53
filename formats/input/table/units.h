// Units, where a file plainly states them.
#pragma once

#include <string_view>

namespace dendro {

// The unit that is all of `cell`, such as "m/s" or "[kN]". Empty if it does not look like one.
std::string_view unit_in_cell(std::string_view cell);
// The unit in a column's name, such as "Force [kN]", "Level (m)", "Temp, °F (probe 2)" or "Cond µS/cm". Or empty.
std::string_view unit_in_name(std::string_view name);
// Without the spaces and brackets around it.
std::string_view bare_unit(std::string_view cell);

}  // namespace dendro
