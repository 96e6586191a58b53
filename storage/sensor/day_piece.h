// What a coordinator asks before it removes readings, or puts some back: all that a day holds in a span.
#pragma once

#include <string>
#include <vector>

#include "storage/sensor/day.h"

namespace dendro {

// A piece stops growing at this many, as whoever asks may have to unpack them all.
inline constexpr std::size_t piece_readings = 4 * limits::chunk_readings;

// The answer to DayQuestion::piece, whose argument is a TimeSpan.
struct DayPiece {
  TimeSpan span;  // The part of that span which this answer is about. The next goes on from its end.
  DayFacts facts;
  std::vector<std::string> parts;  // Each an encoded PackedRun, in order of time.
  std::uint64_t readings = 0;
  DENDRO_FIELDS(span, facts, parts, readings)
};

Result<Answer> cut_piece(const Day& day, TimeSpan span, std::string_view resume, Parts& parts);

}  // namespace dendro
