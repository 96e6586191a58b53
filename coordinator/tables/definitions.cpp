#include "coordinator/tables/definitions.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/limits_tables.h"
#include "coordinator/tables/rules.h"
#include "storage/record/field_value.h"
#include "storage/record/patterns.h"

namespace dendro {
namespace {

Status check_field(const Field& field) {
  const auto refuse = [&](std::string_view reason) { return refuse_field(field.name, reason); };
  const auto is = [&](std::initializer_list<FieldType> types) { return std::ranges::count(types, field.type) > 0; };
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  if (field.name.empty() || field.name.size() > limits::table_name_bytes || field.name.find_first_of("_- ") == 0 ||
      field.name.ends_with(' ') || std::ranges::any_of(field.name, is_control)) {
    return refuse(
        fmt::format("a name has 1 to {} bytes, no control character, no space at an end, and no _ or - at the start",
                    limits::table_name_bytes));
  }
  if (static_cast<std::size_t>(field.type) >= field_type_count || field.group.size() > limits::table_name_bytes)
    return refuse("its type or group is malformed");
  const bool texts = is({FieldType::string, FieldType::set, FieldType::list});
  if (!(field.min + field.max).empty() && !is({FieldType::integer, FieldType::real, FieldType::time}))
    return refuse("only numbers and times have a min and a max");
  if (!field.max.empty() && field.min > field.max) return refuse("its min is above its max");
  if (!field.pattern.empty() && !texts) return refuse("only strings have a pattern");
  if (const Status valid = check_pattern(field.pattern); !valid)
    return refuse("its pattern is malformed: " + valid.error().message);
  if (is({FieldType::json, FieldType::counter}) && (field.index != IndexState::none || !field.choices.empty())) {
    return refuse("JSON and counters have no index and no enum");
  }
  if (field.alias && (!is({FieldType::string, FieldType::integer, FieldType::set}) || !field.fallback.empty())) {
    return refuse("an alias is a string, an integer or a set, without a default");
  }
  if (!field.references.empty() && !texts && !is({FieldType::integer}))
    return refuse("a reference is a string, an integer, a set or a list");
  if (!field.references.empty()) TRY(check_table_name(field.references));
  if (field.fallback.empty()) return ok;
  if ((field.is_collection() && field.fallback != collection_value({})) ||
      (is({FieldType::counter}) && field.fallback != integer_value(0))) {
    return refuse("a set or a list can only be empty by default, and a counter 0");
  }
  const Status valid = check_value(field, field.fallback);
  return valid ? valid : error(Errc::invalid, "{}, and is its default", valid.error().message);
}

Status check_schema(const Schema& schema) {
  const auto indexed = [](const Field& field) { return field.index != IndexState::none; };
  if (schema.columns.empty() || schema.columns.size() > limits::table_fields ||
      encode(schema).size() > limits::schema_bytes ||
      static_cast<std::size_t>(std::ranges::count_if(schema.columns, indexed)) > limits::table_indexes) {
    return error(Errc::too_large, "a table has at most {} fields and {} indexes, defined in {} bytes",
                 limits::table_fields, limits::table_indexes, limits::schema_bytes);
  }
  std::set<std::string_view> names;
  std::set<FieldId> ids;
  for (const Field& field : schema.columns) {
    TRY(check_field(field));
    if (!names.insert(field.name).second || !ids.insert(field.id).second)
      return refuse_field(field.name, "it is defined twice");
    if (field.id < first_field || field.id >= schema.next_field)
      return error(Errc::too_large, "the table has had too many fields in its life");
  }
  const Field& id = schema.columns.front();
  if ((id.type != FieldType::string && id.type != FieldType::integer) || id.alias || !id.fallback.empty()) {
    return refuse_field(id.name, "the id is a string or an integer, without a default, and no alias");
  }
  if (schema.history_versions > limits::history_versions)
    return error(Errc::too_large, "a table keeps at most {} versions", limits::history_versions);
  return ok;
}

std::string indexing_of(const Schema& schema) {
  std::set<FieldId> ids;
  for (const Field& field : schema.columns) {
    if (field.index != IndexState::none) ids.insert(field.id);
  }
  std::string indexing;
  for (const FieldId id : ids) indexing += index_name(id);
  return indexing;
}

// Gives the fields of `wanted` the numbers that they have in `held`, or new ones.
Status carry_over(const Schema& held, Schema& wanted) {
  if (wanted.backend != held.backend) return error(Errc::conflict, "a table's backend cannot change");
  if (wanted.columns.front().name != held.columns.front().name)
    return error(Errc::conflict, "a table's id cannot change");
  wanted.incarnation = held.incarnation;
  wanted.restored_from = held.restored_from;
  wanted.created = held.created;
  wanted.version = held.version;
  wanted.reindexed = held.reindexed;
  wanted.next_field = held.next_field;
  for (Field& field : wanted.columns) {
    const auto old = std::ranges::find(held.columns, field.name, &Field::name);
    if (old == held.columns.end()) {
      field.id = wanted.next_field++;
      continue;
    }
    if (old->type != field.type || old->alias != field.alias) {
      return Error{
          Errc::conflict,
          refuse_field(field.name, "its type, and whether it is an alias, cannot change: add a field instead").message};
    }
    field.id = old->id;
    if (field.index != IndexState::none && old->index != IndexState::none) field.index = old->index;
  }
  return ok;
}

Status store(Document& document, const std::string& name, Schema schema) {
  TRY(check_table_name(name));
  TRY(check_schema(schema));
  const auto held = document.tables.find(name);
  if (held != document.tables.end() && held->second == schema) return ok;
  BucketProps& props = document.buckets[records_bucket(name, schema)];
  schema.version = document.epoch;
  if (held == document.tables.end()) {
    schema.reindexed = 0;
    for (Field& field : schema.columns) field.index = field.index == IndexState::none ? field.index : IndexState::ready;
  } else if (indexing_of(schema) != props.indexing) {
    schema.reindexed = document.epoch;
  }
  props.indexing = indexing_of(schema);
  props.backend = schema.backend;
  props.memory_limit = schema.memory_limit;
  if (std::ranges::any_of(schema.columns, &Field::alias))
    document.buckets[aliases_bucket(name, schema)].allow_mult = false;
  document.tables[name] = std::move(schema);
  std::size_t fields = 0;
  for (const auto& [each, table] : document.tables) fields += table.columns.size();
  if (fields > limits::cluster_fields)
    return error(Errc::too_large, "all tables together have at most {} fields", limits::cluster_fields);
  return ok;
}

}  // namespace

Status check_table_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (!name.empty() && name.size() <= limits::table_name_bytes && name.front() != '.' &&
      std::ranges::all_of(name, allowed))
    return ok;
  return error(Errc::invalid, "a table's name is 1 to {} letters, digits, _, - and points, and begins with no point",
               limits::table_name_bytes);
}

Status put_table(Document& document, const std::string& name, Schema wanted, std::uint32_t random) {
  if (wanted.columns.size() > limits::table_fields) return check_schema(wanted);
  if (const auto held = document.tables.find(name); held != document.tables.end()) {
    TRY(carry_over(held->second, wanted));
  } else {
    wanted.incarnation = random;
    for (Field& field : wanted.columns) field.id = wanted.next_field++;
  }
  return store(document, name, std::move(wanted));
}

bool takes_backup_of(std::string_view table, const Schema& schema, std::string_view bucket) {
  const auto names = [&](std::uint32_t incarnation) { return records_bucket(table, incarnation).name == bucket; };
  return names(schema.incarnation) || std::ranges::any_of(schema.restored_from, names);
}

Status restore_table(Document& document, const std::string& name, const Schema& saved, std::uint32_t random) {
  const auto held = document.tables.find(name);
  if (held == document.tables.end()) {
    Schema schema = saved;  // Under new keys, as the old ones may hold the erasures of its drop.
    schema.restored_from.push_back(std::exchange(schema.incarnation, random));
    return store(document, name, std::move(schema));
  }
  if (!takes_backup_of(name, held->second, records_bucket(name, saved).name)) {
    return error(
        Errc::conflict,
        "another table \"{}\" has been defined since the backup: drop it first, or restore into another cluster", name);
  }
  Schema schema = held->second;
  schema.next_field = std::max(schema.next_field, saved.next_field);
  for (Field field : saved.columns) {
    const auto same = [&](const Field& other) { return other.id == field.id || other.name == field.name; };
    const auto found = std::ranges::find_if(schema.columns, same);
    if (found != schema.columns.end() && (found->id != field.id || found->name != field.name)) {
      return error(Errc::conflict, "table \"{}\", {}", name,
                   refuse_field(field.name, "it has been defined anew since the backup: drop it first").message);
    }
    if (field.index == IndexState::ready) field.index = IndexState::filling;
    if (found == schema.columns.end()) schema.columns.push_back(std::move(field));
  }
  return store(document, name, std::move(schema));
}

void remove_table(Document& document, const std::string& name) {
  const auto held = document.tables.find(name);
  if (held == document.tables.end()) return;
  document.buckets.erase(records_bucket(name, held->second));
  document.buckets.erase(aliases_bucket(name, held->second));
  document.tables.erase(held);
}

void finish_indexes(Document& document, const std::string& name, std::uint64_t reindexed) {
  const auto held = document.tables.find(name);
  if (held == document.tables.end() || held->second.reindexed != reindexed) return;
  held->second.reindexed = 0;
  held->second.version = document.epoch;
  for (Field& field : held->second.columns)
    field.index = field.index == IndexState::none ? field.index : IndexState::ready;
}

}  // namespace dendro
