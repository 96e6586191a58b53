// The values of records' fields, to and from JSON and cells of CSV.
#pragma once

#include "formats/input/read_options.h"
#include "formats/text/json_tree.h"
#include "formats/text/json_writer.h"
#include "ring/document/schema.h"

namespace dendro {

// Each refuses what is not of the field's type, naming the field. They check none of its rules.
// Of the options, the zone, the date order and the decimal mark count. Null is no value.
Result<std::string> value_from_json(const Field& field, const JsonNode& json, const ReadOptions& options = {});
// JSON, sets and lists are written as JSON.
Result<std::string> value_from_text(const Field& field, std::string_view text, const ReadOptions& options = {});
// In an import, the plain value inside MongoDB's {"$oid": ...}, "$date" or "$numberLong". Of any other value it is a
// copy, which has no children.
JsonNode without_wrapping(const JsonNode& json, const ReadOptions& options);
// One string, or an array of them.
Result<std::string> elements_from_json(const Field& field, const JsonNode& json);

// A time in a record: RFC 3339, a date, or epoch milliseconds. `name` is for the error.
Result<std::int64_t> time_from_text(std::string_view name, std::string_view text, const ReadOptions& options = {});

void write_field_value(JsonWriter& json, FieldType type, std::string_view value);
// No value is an empty cell. Text that is empty, or that a spreadsheet would run, gets an apostrophe before it.
void append_value_cell(std::string& out, FieldType type, std::string_view value);
std::string_view text_of_cell(std::string_view cell);

// A field of the record itself, such as "_updated", for the functions above.
Field time_field(std::string_view name, FieldId id = 0);
// In CSV, a record with such an id has an apostrophe before it, to tell it from a remark or a row of totals.
bool looks_like_trailer(std::string_view id);

}  // namespace dendro
