#pragma once

#include <string>

#include "coordinator/coordinator.h"
#include "coordinator/tables/changes.h"
#include "ring/document/schema.h"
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
//   3. It also names the earlier cells of that field that are minutes old, as no message from before them is left.
// Each such cell keeps a trace of its own removals and of those of the cells that it drops. So an add that one of them
// may have undone is refused, and does not put its element back.

// The copy for step 2, or no bytes if it is not due. `now` is the cluster's time.
std::string plan_forgetting(const Record& record, std::int64_t now, std::uint64_t random);

// Fails if the edit, at that time, gives a set or a list an element that a forgotten removal may have taken out since.
Status check_not_forgotten(const Record& record, const Field& field, const FieldEdit& edit, std::int64_t time);

// `record` is a copy of all that `forgetting` was planned from. It does nothing while some member is not at its best.
Task<Status> forget_removals(Coordinator& coordinator, const Key& key, std::string_view record,
                             std::string_view forgetting);

}  // namespace dendro
