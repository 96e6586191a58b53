#include "formats/tables/change_json.h"

#include <algorithm>

#include "coordinator/tables/rules.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

Status read_operations(const Field& field, const JsonNode& json, RecordChange& change) {
  const std::string_view adding = field.type == FieldType::set ? "add" : "append";
  for (const JsonNode& member : json) {
    FieldEdit edit{field.id, member.key == "remove" ? FieldEdit::Verb::remove : FieldEdit::Verb::add, {}};
    if (field.type == FieldType::counter && member.key == "increment" && !member.is(Type::null)) {
      edit.verb = FieldEdit::Verb::increment;
      TRY_ASSIGN(edit.value, value_from_json(field, member));
    } else if (field.is_collection() && (member.key == adding || member.key == "remove")) {
      TRY_ASSIGN(edit.value, elements_from_json(field, member));
    } else {
      return refuse_field(field.name, field.is_collection()
                                          ? fmt::format("it takes an array, or an object with {} and remove", adding)
                                          : "it takes an integer, or an object with increment");
    }
    change.edits.push_back(std::move(edit));
  }
  return ok;
}

}  // namespace

bool is_own_member(std::string_view name) {
  constexpr std::array<std::string_view, 7> names{"_time",    "_expires", "_created",    "_deleted",
                                                  "_updated", "_fields",  "_passed_over"};
  return name.starts_with('_') && std::ranges::count(names, name) > 0;
}

Status read_own_member(std::string_view name, std::string_view text, const ReadOptions& options, RecordChange& change) {
  if (name == "_expires" && text.empty()) change.expires = 0;
  if (text.empty()) return ok;
  if (name == "_deleted") {
    TRY_ASSIGN(const std::string truth, value_from_text({.name = std::string(name), .type = FieldType::boolean}, text));
    if (truth == integer_value(1)) change.action = RecordChange::Action::remove;
  } else if (name == "_time" || name == "_expires" || name == "_created") {
    TRY_ASSIGN((name == "_time"      ? change.time
                : name == "_expires" ? change.expires
                                     : change.created),
               time_from_text(name, text, options));
  }
  return ok;
}

Status read_change(const Catalog& table, const JsonNode& json, const ReadOptions& options, RecordChange& change) {
  if (!json.is(Type::object)) return error(Errc::invalid, "a record must be a JSON object");
  const bool as_named = options.renames.empty() && options.skipped.empty();
  const bool takes_mongo_id = options.records && json.find(table.id_field().name) == nullptr;
  const auto field_of = [&](const JsonNode& member) {
    if (takes_mongo_id && member.key == "_id" && options.renamed("_id") == "_id") return &table.id_field();
    return as_named ? table.find(member.key) : table.find(options.renamed(std::string(member.key)));
  };
  for (const JsonNode& wrapped : json) {
    if (as_named && !takes_mongo_id ? wrapped.key != table.id_field().name : field_of(wrapped) != &table.id_field())
      continue;
    const JsonNode member = without_wrapping(wrapped, options);
    if (!member.is(Type::string) && !member.is(Type::null) && !member.integer())
      return refuse_field(member.key, "an id is a string or an integer");
    if (!member.is(Type::null)) change.id = member.text;
  }
  for (const JsonNode& member : json) {
    if (!as_named && !options.wants(member.key)) continue;
    if (is_own_member(member.key)) {
      TRY(read_own_member(member.key,
                          member.is(Type::null) ? ""
                          : member.text.empty() ? "?"
                                                : member.text,
                          options, change));
      continue;
    }
    const Field* const field = field_of(member);
    if (field == nullptr) return table.require(member.key, {}).error();
    if (field == &table.id_field()) continue;
    if (without_wrapping(member, options).is(Type::object) &&
        (field->is_collection() || field->type == FieldType::counter)) {
      TRY(read_operations(*field, member, change));
    } else {
      TRY_ASSIGN(std::string value, value_from_json(*field, member, options));
      change.edits.push_back({field->id, FieldEdit::Verb::assign, std::move(value)});
    }
  }
  return ok;
}

}  // namespace dendro
