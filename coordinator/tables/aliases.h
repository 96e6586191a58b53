// An alias names one record at most, because a record takes it only after a conditional write of a *claim* to it.
// A claim may outlive its use, so it counts only while its record holds the alias, or may be about to.
#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/tables/revision.h"

namespace dendro {

// Claims them all, or none. One that another record has is Errc::conflict.
Task<Status> claim_aliases(Coordinator& coordinator, const Catalog& table, const std::string& id,
                           const std::vector<Alias>& aliases);
// Deletes the claim if it no longer counts. That only frees its space.
Task<Status> release_alias(Coordinator& coordinator, const Catalog& table, const Alias& alias);
// The id of the record that has the alias, if any does.
Task<Result<std::optional<std::string>>> resolve_alias(Coordinator& coordinator, const Catalog& table,
                                                       const Alias& alias);

}  // namespace dendro
