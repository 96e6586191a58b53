// The quorum write, for values of every kind.
//
// A copy goes from here to each replica as an ApplyRequest, and a change that must be ordered as an UpdateRequest.
// vnode/replica.cpp hands both to the key's Lane, whose Editor merges or updates the Value and turns it into rows.
// The reply leaves once the Engine has synced those.
//
// Nothing undoes a write that misses its quorum, and repair will spread it. So once any replica may hold it, a failure
// is Errc::unknown.
#pragma once

#include <functional>
#include <span>

#include "coordinator/quorum/attempts.h"
#include "coordinator/quorum/change_list.h"

namespace dendro {

struct Write {
  const Quorums& quorums;
  bool frees_space = false;
};

// Merges one copy into each key, on a quorum of its replicas, and returns their remarks. A failed attempt is repeated
// in full, which is harmless because merging is idempotent.
Task<Result<std::vector<std::string>>> replicate(Shard& shard, const ChangeList& changes, const Write& write,
                                                 Attempts& attempts);

// Puts a copy that a read has found on a quorum. A read may find what only one replica holds, and that can still be
// lost. So whoever relies on what was read, and writes nothing that includes it, writes it back first.
Task<Status> write_back(Shard& shard, const Key& key, std::string_view copy, const Write& write);

// A change that is not a copy yet, because it needs a dot or builds on the value. See Value::update.
struct OrderedChange {
  // Is told whether an earlier replica may have ordered the change too.
  std::function<std::string(bool repeated)> encode;
  // If set, finds the copy in the ordering replica's reply. No bytes mean that there is nothing to replicate.
  std::function<Result<std::string>(std::string_view reply)> copy_in;
  // If not, no second replica orders it once the first may have.
  bool repeatable = true;
  // A replica may refuse the copy because it lacks earlier ones. If too many do, they first pull the key.
  bool needs_base = false;
  // Only one of racing changes may succeed, so they must meet on one replica. Nodes may differ for a moment on who is
  // sick, so it goes to the first one even if that is slow, unless it is stalled.
  bool contested = false;
  // Its kind may let the copy leave before the ordering replica has synced it: see Value::may_leave_unsynced().
  bool hasty = false;
};

struct Ordered {
  std::string copy;
  NodeId replica{};                  // The one that ordered it,
  std::uint64_t fence = 0;           // under this fence.
  std::vector<std::string> remarks;  // Of the others.
  bool synced = true;
};

// Has one replica put a change in order, and a quorum merge the copy that results:
//   1. The first replica of the plan makes the change, and syncs it before the copy leaves. So no other node knows of a
//      dot that its issuer could lose in a crash. A hasty change may leave at once, as its issuer can afford that loss.
//   2. If that replica is sure to have changed nothing, the next one is asked instead.
//   3. If its outcome is unknown, it may have made the change, which must not count twice. A change that is not
//      repeatable then fails as unknown. Any other goes to the next replica, marked as repeated.
//   4. A repeated change takes a dot made from its own tag, wherever it is ordered. Two replicas might give that dot
//      two meanings, so after a second unknown outcome the write fails as unknown.
//   5. The copy goes to the other replicas. The ordering one counts toward the quorum without another message, but only
//      if it had synced, and under the same fence, as it may have handed the key off since.
Task<Result<Ordered>> order_and_replicate(Shard& shard, const Key& key, const Write& write, OrderedChange change,
                                          Attempts& attempts);

// Does the same for each of some different keys of one bucket, in one message for each replica and step unless
// something fails. The changes must be repeatable and uncontested, and have neither a base nor a `copy_in`.
Task<std::vector<Result<Ordered>>> order_and_replicate_all(Shard& shard, std::span<const Key> keys, const Write& write,
                                                           std::span<const OrderedChange> changes,
                                                           const Attempts& attempts);

}  // namespace dendro
