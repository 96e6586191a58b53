// Data types as Riak's protocol spells them.
#pragma once

#include "ring/document/bucket_props.h"
#include "storage/datatype/contents.h"
#include "storage/datatype/operation.h"

namespace dendro {

namespace limits {
inline constexpr std::size_t element_bytes = 65'535;  // Of a set, and of the name of a map's field.
inline constexpr std::size_t increment_digits = 1000;
inline constexpr std::size_t operation_steps = 100'000;  // The fields and verbs of one operation.
}  // namespace limits

inline constexpr std::array<std::string_view, 6> datatype_names{"counter", "set", "gset", "map", "hll", "list"};
inline std::string_view name_of(DataType type) { return datatype_names.at(static_cast<std::size_t>(type) - 1); }

Result<Operation> parse_operation(DataType type, std::uint8_t hll_precision, std::string_view body);
Result<Step> parse_increment(std::string_view amount);

// The JSON of the value.
Result<std::string> value_json(DataType type, std::uint8_t hll_precision, const Contents& contents);

}  // namespace dendro
