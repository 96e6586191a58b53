// The quorum read, for values of every kind.
#pragma once

#include <span>

#include "coordinator/coordinator.h"
#include "coordinator/quorum/change_list.h"
#include "vnode/messages.h"

namespace dendro {

// Reads keys so that each answer covers all that a quorum holds:
//   1. One replica of each key, the *answerer*, answers the inquiry. The others are *witnesses*, and give digests.
//   2. If a quorum has one digest, they hold the same, and the answer stands for all of them.
//   3. Otherwise the key is *disputed*. The answerer pulls from the witnesses that differ, and answers again.
// So if read and write quorums overlap, the answer includes every write that was acknowledged before the read began.
// Stale witnesses are repaired only afterwards, so a disputed answer may not be on a quorum yet: see write_back().
//
// The keys are of one bucket. Unless the inquiry has a time, what has expired by the cluster's time gives nothing.
Task<Result<Items<ReadResult>>> read_agreed(Coordinator& coordinator, std::span<const Key> keys, Inquiry inquiry,
                                            const Quorums& quorums);

// Asks every replica of each key its own question, and calls `take` with the key's index and each answer until a quorum
// has given one. After a failed attempt, `take` may hear a replica again.
Task<Status> ask_quorum(Shard& shard, std::span<const Key> keys, std::span<const std::string> questions,
                        const Quorums& quorums, const std::function<void(std::uint32_t key, ReadResult answer)>& take,
                        Ask ask = Ask::answer);

// For each change: true if some replica of a quorum does not admit it as plainly new. If read and write quorums
// overlap, every acknowledged reading and erase is on one of those replicas. So a change that all of them admit
// contradicts no such reading and is under no such erase, and can be written without the full question. A doubt only
// costs time.
Task<Result<std::vector<bool>>> screen(Shard& shard, const ChangeList& changes, const Quorums& quorums);

}  // namespace dendro
