#pragma once

#include <string>

#include "coordinator/coordinator.h"
#include "storage/record/record.h"

namespace dendro {

// Keeps a record whose sets and lists lose many elements from growing for good.
//
// Each change to a set or a list stays a cell of its own, with its time, so changes give the same result in any order.
// That includes removals, which must outlast the adds that they undid on every replica. Once a record has many, it
// forgets all but the latest:
//   1. All that the record holds is put on every replica, while no other node holds a copy.
//   2. A cell of `forgotten_field` names the removals, and the items that they took from lists. Its merge drops just
//      those and what they superseded, so no change that it has not seen is lost.
//   3. It also names the earlier cells of that field. Those are minutes old, so no message from before them is left.
// An add that comes after its element's removal was forgotten counts, whatever its time.

// The copy for step 2, or no bytes if it is not due. `now` is the cluster's time.
std::string plan_forgetting(const Record& record, std::int64_t now, std::uint64_t random);

// `record` is a copy of all that `forgetting` was planned from. It does nothing while some member is not at its best.
Task<Status> forget_removals(Coordinator& coordinator, const Key& key, std::string_view record,
                             std::string_view forgetting);

}  // namespace dendro
