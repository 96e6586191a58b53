// The quorum read, for values of every kind.
#pragma once

#include <span>

#include "coordinator/coordinator.h"
#include "coordinator/quorum/change_list.h"
#include "vnode/messages.h"

namespace dendro {

// One replica of each key answers the inquiry, and the others give their digests. Where those differ, the first catches
// up with them and answers again, so the answer covers all that a quorum holds. Stale replicas are repaired afterwards.
// The keys are of one bucket. Unless the inquiry has a time, what has expired by this node's clock gives nothing.
Task<Result<Items<ReadResult>>> read_agreed(Coordinator& coordinator, std::span<const Key> keys, Inquiry inquiry,
                                            const Quorums& quorums);

// Asks every replica of each key its own question, and calls `take` with the key's index and each answer until a quorum
// has given one. After a failed attempt, `take` may hear a replica again.
Task<Status> ask_quorum(Shard& shard, std::span<const Key> keys, std::span<const std::string> questions,
                        const Quorums& quorums, const std::function<void(std::uint32_t key, ReadResult answer)>& take,
                        Ask ask = Ask::answer);

// For each change: true if some replica of a quorum does not admit it as plainly new.
Task<Result<std::vector<bool>>> screen(Shard& shard, const ChangeList& changes, const Quorums& quorums);

}  // namespace dendro
