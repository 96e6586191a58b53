// The entropy coder under every column: a list of unsigned numbers, of which the small ones are the common ones.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "storage/sensor/column_bytes.h"

namespace dendro {

// The count is not written.
void put_numbers(std::string& out, std::span<const std::uint64_t> numbers);
// Fills all of `numbers`, with zeros if the reader fails. Returns false only when it is known that all are zero.
bool take_numbers(ByteReader& in, std::span<std::uint64_t> numbers);

}  // namespace dendro
