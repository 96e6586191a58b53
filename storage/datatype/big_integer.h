#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dendro {

// Digits, with or without a minus sign, and without a leading zero.
bool is_decimal(std::string_view text);
// Empty unless both are such.
std::optional<std::string> add_decimals(std::string_view a, std::string_view b);
std::string negated(std::string_view decimal);

}  // namespace dendro
