// What a table's definition allows its fields to hold.
#pragma once

#include "ring/document/schema.h"

namespace dendro {

std::string_view name_of(FieldType type);
inline constexpr std::size_t field_type_count = 9;

// Names the field and the reason.
Error refuse_field(std::string_view field, std::string_view reason);

// Requires a value.
Status check_value(const Field& field, std::string_view value);

}  // namespace dendro
