// A query of a table as JSON. Whatever it names must be a field that `readable` covers.
#pragma once

#include "coordinator/tables/query.h"
#include "formats/tables/record_printer.h"
#include "formats/text/json_tree.h"

namespace dendro {

struct QueryRequest {
  RecordQuery query;
  Projection projection;
  std::vector<const Field*> expanded;
  bool explains = false;
  bool counts = false;
};

Result<QueryRequest> parse_query(const Catalog& table, const FieldGroups& readable, const JsonNode& json,
                                 std::int64_t now);
Result<std::vector<Filter>> parse_match(const Catalog& table, const FieldGroups& readable, const JsonNode& json);
// The records that a caller with this reach is confined to. A match that does not fit the table, as it lacks a field or
// has another type for it, is met by no record.
RecordBounds bounds_of(const Catalog& table, const TableReach& reach);
// Refuses a time that the table's history cannot reach.
Result<std::int64_t> parse_as_of(const Catalog& table, std::string_view text, std::int64_t now);
// The fields that `expand` names.
Result<std::vector<const Field*>> parse_references(const Catalog& table, const FieldGroups& readable,
                                                   const std::vector<std::string>& names);

}  // namespace dendro
