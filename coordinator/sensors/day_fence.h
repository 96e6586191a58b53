// How an operation learns exactly what it will remove from a day, while others write to it:
//   1. It raises the day's generation on a quorum. That is its *fence*, and it removes only readings below it.
//   2. It reads the day from a quorum of replicas that all have the fence.
//   3. A writer whose copy arrives behind a fence is told so by that replica, and asks and writes again.
// One replica of a write's quorum is among those that were read. If the write came first there, the operation has seen
// it. Otherwise it is made again, above the fence.
//
// A fence also puts each try of an operation above the failed ones, whose copies may still turn up.
#pragma once

#include "coordinator/coordinator.h"
#include "storage/sensor/day_piece.h"

namespace dendro {

struct DayFence {
  Key key;
  TimeSpan span;  // To read.
  Generation generation = 0;
  std::uint64_t readings = piece_readings;  // That the day has, if that is known.
};

// Puts each fence above its day's generation, and counts its readings. The days are of one company.
Task<Status> place_fences(Coordinator& coordinator, std::span<DayFence> fences, const Quorums& quorums);
// It changes no reading, so it never fails as unknown.
Task<Status> raise_fences(Coordinator& coordinator, std::span<const DayFence> fences, const Quorums& quorums);

// The first few, whose pieces can be held in memory together.
std::span<DayFence> round_of(std::span<DayFence> fences);

// What a day holds in a span, from its start and as far as one answer goes.
struct ReadPiece {
  DayPiece piece;
  bool disputed = false;  // What it holds may be on one replica only.
};
// A dry run has not `raised` them.
Task<Result<std::vector<ReadPiece>>> read_pieces(Coordinator& coordinator, std::span<const DayFence> fences,
                                                 const Quorums& quorums, bool raised);

}  // namespace dendro
