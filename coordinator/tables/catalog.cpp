#include "coordinator/tables/catalog.h"

#include <charconv>

#include "base/limits_tables.h"
#include "coordinator/tables/rules.h"
#include "storage/record/field_value.h"

namespace dendro {

Catalog::Catalog(std::string name, Schema schema)
    : name_(std::move(name)),
      schema_(std::move(schema)),
      bucket_(records_bucket(name_, schema_)),
      by_id_(schema_.next_field) {
  for (const Field& field : schema_.columns) {
    by_name_.emplace(field.name, &field);
    by_id_.at(field.id) = &field;
    has_aliases_ = has_aliases_ || field.alias;
  }
}

const Field* Catalog::find(std::string_view field) const {
  const auto found = by_name_.find(field);
  return found == by_name_.end() ? nullptr : found->second;
}

Result<const Field*> Catalog::require(std::string_view field, const FieldGroups& groups) const {
  const Field* const found = find(field);
  if (found == nullptr) return refuse_field(field, "the table has no such field");
  if (!covers(groups, *found))
    return Error{Errc::forbidden, refuse_field(field, "this token lacks the right to it").message};
  return found;
}

Result<std::string> Catalog::id_value(std::string_view id) const {
  const Field& field = id_field();
  if (id.empty()) return refuse_field(field.name, "the id is missing");
  if (id.size() > limits::record_id_bytes) {
    return refuse_field(field.name, fmt::format("an id has at most {} bytes", limits::record_id_bytes));
  }
  std::int64_t number = 0;
  std::from_chars(id.begin(), id.end(), number);
  if (field.type == FieldType::integer && std::to_string(number) != id)
    return refuse_field(field.name, "it must be an integer");
  std::string value = field.type == FieldType::integer ? integer_value(number) : text_value(id);
  TRY(check_value(field, value));
  return value;
}

std::string id_text(std::string_view value) {
  const auto number = integer_of(value);
  return number ? std::to_string(*number) : std::string(text_of(value).value_or(""));
}

}  // namespace dendro
