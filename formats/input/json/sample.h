#pragma once

#include "formats/input/table/table.h"

namespace dendro {

// The first JSON Lines as a table, with a column for each key, so that one set of rules gives the keys their roles. Its
// rows are kept in `rows`. It has no names if there are no records.
Result<FoundTable> sample_json(std::string_view head, const ReadOptions& options, std::string& rows);

}  // namespace dendro
