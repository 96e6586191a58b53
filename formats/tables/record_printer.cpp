#include "formats/tables/record_printer.h"

#include <algorithm>
#include <charconv>

#include "coordinator/tables/token_number.h"
#include "formats/tables/value_text.h"
#include "formats/text/csv_text.h"
#include "formats/text/json_writer.h"

namespace dendro {
namespace {

// Calls `take` with the name and the value of each of the record's own times that is shown.
template <class Take>
void for_each_time(const Projection& projection, const Record& state, Take take) {
  const bool exists = state.exists();
  if (projection.created)
    take("_created", exists ? integer_value(integer_of(state.value(created_field)).value_or(state.first)) : "");
  if (projection.updated) take("_updated", state.updated() == dawn_of_time ? "" : integer_value(state.updated()));
  if (projection.expires) take("_expires", exists && state.expires() != 0 ? integer_value(state.expires()) : "");
}

void write_stamp(JsonWriter& json, const Cell& cell) {
  write_field_value(json.open_object().key("time"), FieldType::time, integer_value(cell.time));
  json.member("source", cell.source);
  if (cell.provenance.token != 0) json.member("token", token_id_of(cell.provenance.token));
  json.close_object();
}

}  // namespace

void Projection::include(const Catalog& table, const std::vector<const Field*>& fields) {
  for (const Field* const field : fields) {
    if (field != &table.id_field() && std::ranges::count(columns, field) == 0) columns.push_back(field);
  }
}

std::optional<std::vector<FieldId>> Projection::wanted(const Catalog& table) const {
  if (columns.size() + 1 == table.schema().columns.size()) return std::nullopt;
  std::vector<FieldId> ids;
  for (const Field* const field : columns) ids.push_back(field->id);
  std::ranges::sort(ids);
  return ids;
}

Result<Projection> project(const Catalog& table, const FieldGroups& readable,
                           const std::optional<std::vector<std::string>>& chosen) {
  Projection projection{{}, !chosen, !chosen, !chosen};
  std::vector<bool> taken(table.schema().next_field);
  const auto take = [&](const Field& field) {
    if (&field != &table.id_field() && !taken[field.id]) projection.columns.push_back(&field);
    taken[field.id] = true;
  };
  if (!chosen) {
    for (const Field& field : table.schema().columns) {
      if (table.covers(readable, field)) take(field);
    }
    return projection;
  }
  for (const std::string& name : *chosen) {
    if (name == "_created" || name == "_updated" || name == "_expires") {
      (name == "_created" ? projection.created : name == "_updated" ? projection.updated : projection.expires) = true;
    } else {
      TRY_ASSIGN(const Field* const field, table.require(name, readable));
      take(*field);
    }
  }
  return projection;
}

RecordPrinter::RecordPrinter(const Catalog& table, Projection projection, Expander expand)
    : table_(table), projection_(std::move(projection)), expand_(std::move(expand)) {}

std::string RecordPrinter::id_value(std::string_view id) const {
  std::int64_t number = 0;
  std::from_chars(id.begin(), id.end(), number);
  return table_.id_field().type == FieldType::integer ? integer_value(number) : text_value(id);
}

// The columns are mostly in the order of the cells, so one walk finds them.
template <class Take>
void RecordPrinter::for_each_value(const Record& state, Take take) const {
  const std::span<const Cell> cells = state.cells();
  const bool exists = state.exists();
  std::size_t next = 0;
  for (const Field* const field : projection_.columns) {
    if (next > 0 && cells[next - 1].field >= field->id)
      next = std::ranges::lower_bound(cells, field->id, {}, &Cell::field) - cells.begin();
    while (next < cells.size() && cells[next].field < field->id) ++next;
    const std::string_view value = next < cells.size() && cells[next].field == field->id ? cells[next].value : "";
    take(*field, !exists ? "" : value.empty() ? std::string_view(field->fallback) : value);
  }
}

void RecordPrinter::write_json(JsonWriter& json, std::string_view id, const Record& state) const {
  write_members(json.open_object(), id, state);
  json.close_object();
}

void RecordPrinter::write_members(JsonWriter& json, std::string_view id, const Record& state) const {
  write_field_value(json.key(table_.id_field().name), table_.id_field().type, id_value(id));
  for_each_value(state, [&](const Field& field, std::string_view value) {
    if (value.empty()) return;
    json.key(field.name);
    if (!expand_ || !expand_(json, field, value)) write_field_value(json, field.type, value);
  });
  for_each_time(projection_, state, [&](std::string_view name, const std::string& time) {
    if (!time.empty()) write_field_value(json.key(name), FieldType::time, time);
  });
  if (projection_.stamps) write_stamps(json, state);
  if (!state.exists()) json.member("_deleted", true);
}

void RecordPrinter::write_stamps(JsonWriter& json, const Record& state) const {
  json.key("_fields").open_object();
  for (const Field* const field : projection_.columns) {
    if (const Cell* const cell = state.find(field->id)) write_stamp(json.key(field->name), *cell);
  }
  const Cell* const deletion = state.find(deleted_field);
  if (deletion != nullptr && !state.exists()) write_stamp(json.key("_deleted"), *deletion);
  json.close_object();
}

std::string RecordPrinter::csv_header() const {
  std::string header = csv_cell(table_.id_field().name, true);
  for (const Field* const field : projection_.columns) header += ',' + csv_cell(field->name, true);
  for_each_time(projection_, Record(),
                [&](std::string_view name, const std::string& /*time*/) { header.append(1, ',').append(name); });
  return header + (projection_.deleted ? ",_deleted\n" : "\n");
}

void RecordPrinter::append_csv(std::string& out, std::string_view id, const Record& state) const {
  append_value_cell(out, table_.id_field().type,
                    id_value(looks_like_trailer(id) ? '\'' + std::string(id) : std::string(id)));
  for_each_value(state,
                 [&](const Field& field, std::string_view value) { append_value_cell(out += ',', field.type, value); });
  for_each_time(projection_, state, [&](std::string_view /*name*/, const std::string& time) {
    append_value_cell(out += ',', FieldType::time, time);
  });
  out += !projection_.deleted ? "\n" : state.exists() ? ",\n" : ",true\n";
}

}  // namespace dendro
