// Integers of which each is close to what those before it predict. All arithmetic wraps, so any integers come back.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "storage/sensor/column_bytes.h"

namespace dendro {

// Whether a sequence moves on by a usual step, as times do.
enum class Trend : bool { level, stepping };

// Writes neither the count nor the first item. Requires at least one item.
void put_sequence(std::string& out, std::span<const std::uint64_t> items, Trend trend);
// Fills all of `items`, even if the reader fails. Requires at least one item.
void take_sequence(ByteReader& in, std::uint64_t first, std::span<std::uint64_t> items);

}  // namespace dendro
