#pragma once

#include <map>
#include <vector>

#include "base/task.h"
#include "ring/document/quota.h"

namespace dendro {

class Coordinator;

// What a company, a table or a bucket holds. See ring/document/quota.h for the terms.
struct OwnerUsage {
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;
  std::uint64_t readings = 0;
  std::vector<std::uint64_t> series;  // Of a company: the series_hash() of each, ascending.
  // Beside those: what is kept in order to undo operations on it, and all of the dropped ones that had its name.
  std::uint64_t undo_bytes = 0;
  std::uint64_t dropped_bytes = 0;
};

enum class QuotaState : std::uint8_t { within, near, reached };

QuotaState state_of(const OwnerUsage& usage, const Quota& quota);
// To follow describe_owner().
std::string describe(QuotaState state);

enum class UsageFor : std::uint8_t {
  report,  // It waits a few seconds for nodes that have just started, and are still counting.
  quota_of_items,
  quota_of_bytes  // A company then has no items.
};

// Both add up the tallies that the nodes keep, and so read no data. Each partition counts once, by the middle one of
// its replicas' figures, and needs one replica that is up.
Task<Result<OwnerUsage>> measure_usage(Coordinator& coordinator, const BucketId& owner,
                                       UsageFor purpose = UsageFor::report);
// Of all that hold something or have a quota. The series themselves are left out.
Task<Result<std::map<BucketId, OwnerUsage>>> measure_all_usage(Coordinator& coordinator);

}  // namespace dendro
