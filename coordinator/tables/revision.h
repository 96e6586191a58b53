// Works out what one change writes, given what the record holds. Pure functions.
#pragma once

#include "coordinator/tables/alias_changes.h"
#include "coordinator/tables/draft.h"
#include "storage/record/record_value.h"

namespace dendro {

struct Revision {
  ChangeOutcome outcome;
  std::string copy;                    // To merge. Empty if there is nothing to write, or
  std::optional<RecordUpdate> update;  // if a replica must order the write.
  std::vector<Alias> claimed;          // Before the write,
  std::vector<Alias> released;         // and after it.
  std::string forgetting;              // For forget_removals(), after the write.
  std::string whole_copy;              // Of the record with the change: for that, and in a dry run.
  // About how many bytes the record gains. Zero for a deletion, and for a change that makes it no larger.
  std::uint64_t growth = 0;
  std::string step;  // Its part of one, if the options' log keeps steps.
};

// `held` is what a quorum read found, expired or not. If that was `disputed`, it is written again with the change.
Revision revise(const Catalog& table, const RecordChange& change, const ChangeOptions& options,
                const Circumstances& circumstances, std::string_view held, bool disputed);

}  // namespace dendro
