#include "coordinator/tables/rules.h"

#include <array>

#include <algorithm>
#include <cmath>

#include "base/limits_tables.h"
#include "base/text.h"
#include "storage/record/field_value.h"
#include "storage/record/patterns.h"

namespace dendro {
namespace {

// Of a collection, `term` is an element.
bool has_type(FieldType type, std::string_view term) {
  if (type == FieldType::real) return std::isfinite(real_of(term).value_or(NAN));
  if (type == FieldType::boolean) return term == integer_value(0) || term == integer_value(1);
  if (type == FieldType::integer || type == FieldType::time || type == FieldType::counter) {
    return term == integer_value(integer_of(term).value_or(0));
  }
  return text_of(term).has_value();
}

std::string limit_text(const Field& field, std::string_view limit) {
  if (field.type == FieldType::time) return {};
  return field.type == FieldType::real ? fmt::format(" of {}", real_of(limit).value_or(0))
                                       : fmt::format(" of {}", integer_of(limit).value_or(0));
}

Status check_element(const Field& field, std::string_view element) {
  if (!has_type(field.type, element))
    return refuse_field(field.name, fmt::format("it must be of the type {}", name_of(field.type)));
  const std::string_view text = text_of(element).value_or("");
  if (!is_utf8(text)) return refuse_field(field.name, "it is not UTF-8 text");
  if (field.alias && element == text_value({})) return refuse_field(field.name, "an alias cannot be empty");
  if (field.alias && text.size() > limits::record_id_bytes) {
    return refuse_field(field.name, fmt::format("an alias has at most {} bytes", limits::record_id_bytes));
  }
  if (element < field.min) return refuse_field(field.name, "it is below the minimum" + limit_text(field, field.min));
  if (!field.max.empty() && element > field.max)
    return refuse_field(field.name, "it is above the maximum" + limit_text(field, field.max));
  if (!field.choices.empty() && std::ranges::find(field.choices, element) == field.choices.end()) {
    return refuse_field(field.name, "it is not one of the values of its enum");
  }
  if (!field.pattern.empty() && !matches_whole(field.pattern, text)) {
    return refuse_field(field.name, "it does not match the pattern " + field.pattern);
  }
  return ok;
}

}  // namespace

std::string_view name_of(FieldType type) {
  constexpr std::array<std::string_view, field_type_count> names{"string", "integer", "float", "boolean", "time",
                                                                 "json",   "set",     "list",  "counter"};
  return names.at(static_cast<std::size_t>(type));
}

Error refuse_field(std::string_view field, std::string_view reason) {
  std::string name(field.substr(0, limits::table_name_bytes));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' '; }, '?');
  return error(Errc::invalid, "field \"{}\": {}", name, reason);
}

Status check_value(const Field& field, std::string_view value) {
  if (value.size() > limits::field_bytes) {
    return Error{
        Errc::too_large,
        refuse_field(field.name, fmt::format("it has more than the limit of {} bytes", limits::field_bytes)).message};
  }
  if (!field.is_collection()) return check_element(field, value);
  const auto elements = elements_of(value);
  if (!elements || (field.type == FieldType::set &&
                    std::ranges::adjacent_find(*elements, std::greater_equal{}) != elements->end())) {
    return refuse_field(field.name, fmt::format("it must be a {} of strings", name_of(field.type)));
  }
  for (const std::string_view element : *elements) TRY(check_element(field, element));
  return ok;
}

}  // namespace dendro
