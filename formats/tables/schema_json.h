// A table's definition as JSON.
#pragma once

#include "coordinator/tables/catalog.h"
#include "formats/text/json_tree.h"

namespace dendro {

// The fields have no numbers yet.
Result<Schema> parse_schema(const JsonNode& json);
// What parse_schema() takes, with the fields that `groups` cover.
std::string schema_json(const Catalog& table, const FieldGroups& groups);

}  // namespace dendro
