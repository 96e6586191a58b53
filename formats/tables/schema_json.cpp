#include "formats/tables/schema_json.h"

#include <algorithm>

#include "base/text.h"
#include "coordinator/tables/rules.h"
#include "formats/tables/value_text.h"
#include "formats/text/json_writer.h"
#include "storage/record/field_value.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

constexpr Nanos deletes_kept_default = 30 * nanos_per_day;
constexpr std::int64_t days_max = 36'500;

// A collection's rules are about its elements.
Field element_of(const Field& field) {
  return {.name = field.name, .type = field.is_collection() ? FieldType::string : field.type};
}

Status read_rule(const JsonNode& rule, Field& field) {
  const auto flag = [&](bool& target) -> Status {
    target = rule.text == "true";
    return rule.is(Type::boolean) ? Status(ok)
                                  : refuse_field(field.name, fmt::format("{} must be true or false", rule.key));
  };
  const auto text = [&](std::string& target) -> Status {
    target = rule.text;
    return rule.is(Type::string) ? Status(ok) : refuse_field(field.name, fmt::format("{} must be a string", rule.key));
  };
  const auto value = [&](std::string& target) -> Status {
    TRY_ASSIGN(target, value_from_json(field, rule));
    return ok;
  };
  if (rule.key == "type" || rule.key == "index_ready") return ok;
  if (rule.key == "default") return value(field.fallback);
  if (rule.key == "min") return value(field.min);
  if (rule.key == "max") return value(field.max);
  if (rule.key == "required") return flag(field.required);
  if (rule.key == "alias") return flag(field.alias);
  if (rule.key == "pattern") return text(field.pattern);
  if (rule.key == "group") return text(field.group);
  if (rule.key == "references") return text(field.references);
  if (rule.key == "index") {
    bool indexed = false;
    TRY(flag(indexed));
    field.index = indexed ? IndexState::filling : IndexState::none;
    return ok;
  }
  if (rule.key != "enum") {
    return refuse_field(
        field.name,
        fmt::format(
            "{} is none of type, default, required, min, max, pattern, enum, index, alias, group and references",
            in_quotes(rule.key)));
  }
  if (!rule.is(Type::array) || rule.extent == 1) return refuse_field(field.name, "enum must be an array of values");
  for (const JsonNode& choice : rule) {
    TRY_ASSIGN(field.choices.emplace_back(), value_from_json(element_of(field), choice));
  }
  return ok;
}

Result<Field> parse_field(const JsonNode& json) {
  Field field{.name = std::string(json.key)};
  const JsonNode* const type = json.is(Type::string) ? &json : json.find("type");
  std::size_t index = 0;
  while (index < field_type_count && (type == nullptr || name_of(static_cast<FieldType>(index)) != type->text)) ++index;
  if (index == field_type_count)
    return refuse_field(field.name,
                        "its type must be string, integer, float, boolean, time, json, set, list or counter");
  field.type = static_cast<FieldType>(index);
  for (const JsonNode& rule : json) TRY(read_rule(rule, field));
  if (field.alias) field.index = IndexState::filling;
  if (field.type == FieldType::counter && field.fallback.empty()) field.fallback = integer_value(0);
  return field;
}

Result<std::int64_t> count_in(const JsonNode& json, std::int64_t most) {
  const std::int64_t count = json.integer().value_or(-1);
  if (count >= 0 && count <= most) return count;
  return error(Errc::invalid, "{} must be a whole number from 0 to {}", json.key, most);
}

// Seconds, or text with a unit.
Result<Nanos> duration_in(const JsonNode& json) {
  const auto length =
      json.text == "0" ? 0 : whole_duration(std::string(json.text) + (json.is(Type::number) ? "s" : ""));
  if (length && *length <= days_max * nanos_per_day) return *length;
  return error(Errc::invalid, "{} must be a number of seconds, or a duration such as \"30d\", of at most 100 years",
               json.key);
}

Status read_history(const JsonNode& json, Schema& schema) {
  const Error malformed = error(Errc::invalid, R"(history must be {{"versions": K}}, {{"days": D}} or both)");
  if (!json.is(Type::object)) return json.is(Type::null) ? Status(ok) : malformed;
  for (const JsonNode& member : json) {
    if (member.key != "versions" && member.key != "days") return malformed;
    TRY_ASSIGN(const std::int64_t count, count_in(member, days_max));
    if (member.key == "versions") schema.history_versions = static_cast<std::uint32_t>(count);
    if (member.key == "days") schema.history_span = count * nanos_per_day;
  }
  return ok;
}

Status read_setting(const JsonNode& json, Schema& schema) {
  if (json.key == "table" || (json.key == "id" && json.is(Type::string))) return ok;
  if (json.key == "history") return read_history(json, schema);
  if (json.key == "fields" && json.is(Type::object)) {
    for (const JsonNode& field : json) {
      TRY_ASSIGN(schema.columns.emplace_back(), parse_field(field));
    }
  } else if (json.key == "ttl") {
    TRY_ASSIGN(schema.ttl, duration_in(json));
  } else if (json.key == "keep_deletes") {
    TRY_ASSIGN(schema.deletes_kept, duration_in(json));
  } else if (json.key == "memory_limit") {
    TRY_ASSIGN(schema.memory_limit, count_in(json, INT64_MAX));
  } else if (json.key == "backend" && (json.text == "disk" || json.text == "memory")) {
    schema.backend = json.text == "disk" ? Backend::disk : Backend::memory;
  } else {
    return error(
        Errc::invalid,
        R"({} is unknown or malformed: a definition has fields, id (a field's name), backend ("disk" or "memory"), memory_limit, history, ttl and keep_deletes)",
        in_quotes(json.key));
  }
  return ok;
}

void write_duration(JsonWriter& json, Nanos length) {
  if (length > 0 && length % nanos_per_day == 0) {
    json.value(fmt::format("{}d", length / nanos_per_day));
  } else {
    json.value(static_cast<double>(length) / nanos_per_second);
  }
}

void write_field(JsonWriter& json, const Field& field) {
  json.key(field.name).open_object().member("type", name_of(field.type));
  for (const auto& [key, value] : {std::pair("default", &field.fallback), {"min", &field.min}, {"max", &field.max}}) {
    if (!value->empty()) write_field_value(json.key(key), field.type, *value);
  }
  for (const auto& [key, text] :
       {std::pair("pattern", &field.pattern), {"group", &field.group}, {"references", &field.references}}) {
    if (!text->empty()) json.member(key, *text);
  }
  if (!field.choices.empty()) {
    json.key("enum").open_array();
    for (const std::string& choice : field.choices) write_field_value(json, field.type, choice);
    json.close_array();
  }
  if (field.required) json.member("required", true);
  if (field.alias) json.member("alias", true);
  if (field.index != IndexState::none)
    json.member("index", true).member("index_ready", field.index == IndexState::ready);
  json.close_object();
}

}  // namespace

Result<Schema> parse_schema(const JsonNode& json) {
  if (json.find("fields") == nullptr)
    return error(Errc::invalid, R"(a definition begins {{"fields": {{"city": {{"type": "string"}}}}}})");
  Schema schema{.deletes_kept = deletes_kept_default};
  for (const JsonNode& member : json) TRY(read_setting(member, schema));
  const std::string_view id = json.find("id") != nullptr ? json.find("id")->text : "id";
  auto own = std::ranges::find(schema.columns, id, &Field::name);
  if (own == schema.columns.end()) own = schema.columns.insert(own, {.name = std::string(id)});
  std::rotate(schema.columns.begin(), own, own + 1);
  return schema;
}

std::string schema_json(const Catalog& table, const FieldGroups& groups) {
  const Schema& schema = table.schema();
  return json_object([&](JsonWriter& json) {
    json.member("table", table.name()).member("id", table.id_field().name).key("fields").open_object();
    for (const Field& field : schema.columns) {
      if (table.covers(groups, field)) write_field(json, field);
    }
    json.close_object().member("backend", schema.backend == Backend::disk ? "disk" : "memory");
    if (schema.memory_limit) json.member("memory_limit", *schema.memory_limit);
    if (schema.has_history()) {
      json.key("history").open_object().member("versions", schema.history_versions);
      json.member("days", schema.history_span / nanos_per_day).close_object();
    }
    if (schema.ttl > 0) write_duration(json.key("ttl"), schema.ttl);
    write_duration(json.key("keep_deletes"), schema.deletes_kept);
  });
}

}  // namespace dendro
