// Works out what one change writes, given what the record holds. Pure functions.
#pragma once

#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"
#include "storage/record/record_value.h"

namespace dendro {

struct Alias {
  FieldId field = 0;
  std::string value;
  std::int64_t time = 0;  // Of the cell that gives it to the record.
};

struct Revision {
  ChangeOutcome outcome;
  std::string copy;                    // To merge. Empty if there is nothing to write, or
  std::optional<RecordUpdate> update;  // if a replica must order the write.
  std::vector<Alias> claimed;          // Before the write,
  std::vector<Alias> released;         // and after it.
  // If the first is set, these are for forget_removals(), after the write.
  std::string forgetting;
  std::string whole_copy;
  // About how many bytes the record gains. Zero for a deletion, and for a change that makes it no larger.
  std::uint64_t growth = 0;
};

// `held` is what a quorum read found, expired or not. If that was `disputed`, it is written again with the change.
Revision revise(const Catalog& table, const RecordChange& change, const ChangeOptions& options, std::string_view held,
                bool disputed, std::int64_t now, std::uint64_t random);

// No cell that is older than this can give the alias to the record, or take it away.
std::int64_t alias_decided_at(const Record& record, FieldId field, std::string_view value);

}  // namespace dendro
