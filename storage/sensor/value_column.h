// A chunk's values: any doubles, bit for bit.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "storage/sensor/column_bytes.h"

namespace dendro {

// Requires at least one value. The count is not written.
void put_values(std::string& out, std::span<const double> values);
// `scratch` is as long as `values`, and is overwritten.
void take_values(ByteReader& in, std::span<double> values, std::span<std::uint64_t> scratch);

// A column of one value, made quickly rather than small. Returns its size, which is at most single_value_bytes.
inline constexpr std::size_t single_value_bytes = 11;
std::size_t put_single_value(char* out, double value);

}  // namespace dendro
