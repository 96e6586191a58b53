// Deleting values of every kind that has a Value::erasure().
#pragma once

#include <span>

#include "coordinator/quorum/scan.h"

namespace dendro {

// Quorums whose reads meet every acknowledged write, whatever the bucket's own reads settle for.
// `bucket` is a Key::prefix().
Quorums sure_quorums(const Topology& topology, std::string_view bucket);

// Each deletes all that was acknowledged before the call, and returns how many live values that were. A write that
// races with it may stay. The keys are of one bucket.
Task<Result<std::uint64_t>> erase_values(Coordinator& coordinator, std::span<const Key> keys, const Quorums& quorums);
// Only those that have expired by `now`.
Task<Result<std::uint64_t>> erase_expired(Coordinator& coordinator, std::span<const Key> keys, std::int64_t now,
                                          const Quorums& quorums);
// All that the scan finds. Its `ask` is set here.
Task<Result<std::uint64_t>> erase_scanned(Coordinator& coordinator, ScanSpec spec);

}  // namespace dendro
