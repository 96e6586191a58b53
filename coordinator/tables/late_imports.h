// What makes imports come to the same in any order. Pure functions.
//
// A row that leaves a field as it is writes a repeat (see Provenance), so that an older file loses to it, also in a
// race. A deletion that comes late still hides what was older. And the table remembers when its snapshots were taken,
// as the deletions of `snapshots_id`, so that an older file cannot bring in a record that one of them lacked.
#pragma once

#include "coordinator/tables/draft.h"

namespace dendro {

// Adds a repeat of the value, unless the record has one from that time or would not keep it.
void put_repeat(Draft& draft, FieldId field, std::string_view value);

// A repeat that an older write has come to differ from is a change after all. Returns the cells that make it a version.
// They point to what the record's do.
Record repeats_turned_changes(const Record& record);

// Whether an import's deletion must be written although the record has been written or deleted since. It is not if
// the next write was no import's, as that one may have built on the record.
bool takes_late_deletion(const Draft& draft);

// The time of the first snapshot after the change that the record was not in, if it has no deletion to show for that.
std::optional<std::int64_t> missed_snapshot(const Draft& draft);

}  // namespace dendro
