#pragma once

#include "coordinator/coordinator.h"
#include "storage/sensor/day_piece.h"

namespace dendro {

// Reads by quorum what a series-day holds in a span, from its start and as far as one answer goes. A day that no
// replica has is an empty one, of the generation that a write to it must take.
struct ReadPiece {
  DayPiece piece;
  bool disputed = false;  // What it holds may be on one replica only.
};
Task<Result<ReadPiece>> read_piece(Coordinator& coordinator, const Key& day, TimeSpan span, const Quorums& quorums);

}  // namespace dendro
