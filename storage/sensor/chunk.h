// A chunk: readings of one series within one UTC day, packed as an immutable msgpack array. See docs/formats.md.
#pragma once

#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/result.h"
#include "storage/sensor/readings.h"

namespace dendro {

// Packs readings [begin, end): 1 to limits::slice_readings of them, within one day of all_time, whose times never
// decrease. Every double comes back bit for bit.
std::string pack_chunk(const Readings& readings, std::size_t begin, std::size_t end);
inline std::string pack_chunk(const Readings& readings) { return pack_chunk(readings, 0, readings.size()); }
// The chunk of one reading without flags.
std::string pack_single_reading(Nanos time, double value);

// Replaces the contents of `out`, reusing its memory. Safe on any bytes: what it returns meets pack_chunk's
// requirements, and a chunk that claims more than `count_max` readings is refused before anything is allocated.
Status unpack_chunk(std::string_view chunk, Readings& out, std::size_t count_max = limits::chunk_readings);

// How many readings a chunk claims, without unpacking it. Zero if it is malformed.
std::size_t chunk_count(std::string_view chunk);

}  // namespace dendro
