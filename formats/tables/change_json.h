// What a client writes to a record: a flat JSON object, or the cells of a row.
#pragma once

#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"
#include "formats/tables/value_text.h"

namespace dendro {

// The members and columns that are not fields. Those that only a read gives are passed over, so that what was read can
// be written again.
bool is_own_member(std::string_view name);
// Requires such a name. No text is null.
Status read_own_member(std::string_view name, std::string_view text, const ReadOptions& options, RecordChange& change);

// Sets the id first, if the object has one, so that it is known even after a failure. Keeps `change.action`, unless
// the object says "_deleted".
Status read_change(const Catalog& table, const JsonNode& json, const ReadOptions& options, RecordChange& change);

}  // namespace dendro
