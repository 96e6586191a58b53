#include "formats/tables/query_json.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "coordinator/tables/rules.h"
#include "formats/tables/value_text.h"
#include "formats/time_arguments.h"
#include "storage/record/patterns.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

constexpr std::size_t words_max = 16;
constexpr std::size_t sort_keys_max = 8;
const std::string_view above_all = "\xff";

// The field as a filter or a sort sees it.
Result<Field> compared_field(const Catalog& table, const FieldGroups& readable, std::string_view name) {
  if (name == "_created" || name == "_updated")
    return time_field(name, name == "_created" ? created_field : written_field);
  TRY_ASSIGN(const Field* const field, table.require(name, readable));
  return Field{.id = field->id, .name = field->name, .type = field->type, .fallback = field->fallback};
}

class MatchReader {
 public:
  MatchReader(Field field, std::vector<Filter>& filters) : field_(std::move(field)), filters_(filters) {
    if (field_.is_collection()) field_.type = FieldType::string;
  }

  Status read(const JsonNode& json) {
    if (!json.is(Type::object)) return add_values(Test::any_of, json);
    if (json.extent == 1) return refuse();
    for (const JsonNode& member : json) TRY(read_operator(member));
    return range_.empty() ? ok : add(Test::between, std::move(range_));
  }

 private:
  Error refuse() const {
    return refuse_field(
        field_.name,
        "a match is a value, an array of values, or an object with any, all, not, gt, gte, lt, lte, prefix or text");
  }

  Status add(Test test, std::vector<std::string> operands) {
    if (filters_.size() == limits::query_conditions)
      return error(Errc::too_large, "a match has at most {} conditions", limits::query_conditions);
    filters_.push_back({field_.id, test, std::move(operands), false, field_.fallback});
    return ok;
  }

  Status add_values(Test test, const JsonNode& json) {
    std::vector<std::string> values;
    if (!json.is(Type::array)) {
      TRY_ASSIGN(values.emplace_back(), value_from_json(field_, json));
    }
    for (auto next = json.begin(); json.is(Type::array) && next != json.end(); ++next) {
      TRY_ASSIGN(values.emplace_back(), value_from_json(field_, *next));
    }
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return add(test, std::move(values));
  }

  void narrow(std::string_view from, std::string_view to) {
    if (range_.empty()) range_ = {"", std::string(above_all)};
    if (from > range_[0]) range_[0] = from;
    if (to < range_[1]) range_[1] = to;
  }

  Status read_operator(const JsonNode& json) {
    const std::string_view name = json.key;
    if (name == "any" || name == "all") return add_values(name == "any" ? Test::any_of : Test::all_of, json);
    if (name == "not") {
      const std::size_t before = filters_.size();
      TRY(MatchReader(field_, filters_).read(json));
      filters_.back().negated = !filters_.back().negated;
      return filters_.size() == before + 1 ? Status(ok) : refuse_field(field_.name, "not takes one condition");
    }
    const bool is_bound = name == "gt" || name == "gte" || name == "lt" || name == "lte";
    const bool about_text = name == "prefix" || name == "text";
    if ((!is_bound && !about_text) || json.is(Type::null)) return refuse();
    if (about_text && (!json.is(Type::string) ||
                       (field_.type != FieldType::string && (field_.type != FieldType::json || name != "text")))) {
      return refuse_field(field_.name, fmt::format("{} takes a string, and is for strings", name));
    }
    if (name == "text") return add_words(json.text);
    if (field_.type == FieldType::json) return refuse_field(field_.name, "JSON has no order");
    TRY_ASSIGN(std::string bound, value_from_json(field_, json));
    if (name == "gt" || name == "lte") bound += '\0';
    narrow(name.starts_with('l') ? "" : bound, name.starts_with('l') ? bound
                                               : name == "prefix"    ? bound + std::string(above_all)
                                                                     : std::string(above_all));
    return ok;
  }

  Status add_words(std::string_view text) {
    std::vector<std::string> patterns;
    for (std::size_t from = 0; (from = text.find_first_not_of(' ', from)) != std::string_view::npos;) {
      const std::string_view word = text.substr(from, text.find(' ', from) - from);
      if (patterns.size() == words_max || word.size() > limits::table_name_bytes) {
        return refuse_field(field_.name,
                            fmt::format("text has at most {} words of {} bytes", words_max, limits::table_name_bytes));
      }
      patterns.push_back(pattern_for_word(word));
      from += word.size();
    }
    return add(Test::patterns, std::move(patterns));
  }

  Field field_;
  std::vector<Filter>& filters_;
  std::vector<std::string> range_;
};

Result<std::vector<std::string>> names_in(const JsonNode& json) {
  const Error malformed = error(Errc::invalid, "{} must be the name of a field, or an array of those", json.key);
  if (json.is(Type::string)) return std::vector{std::string(json.text)};
  if (!json.is(Type::array)) return malformed;
  std::vector<std::string> names;
  for (const JsonNode& name : json) {
    if (!name.is(Type::string)) return malformed;
    names.emplace_back(name.text);
  }
  return names;
}

Result<std::vector<SortKey>> parse_sort(const Catalog& table, const FieldGroups& readable, const JsonNode& json) {
  TRY_ASSIGN(const std::vector<std::string> names, names_in(json));
  if (names.size() > sort_keys_max) return error(Errc::invalid, "a sort has at most {} fields", sort_keys_max);
  std::vector<SortKey> keys;
  for (const std::string& name : names) {
    TRY_ASSIGN(const Field field,
               compared_field(table, readable, std::string_view(name).substr(name.starts_with('-') ? 1 : 0)));
    if (field.is_collection() || field.type == FieldType::json)
      return refuse_field(field.name, "sets, lists and JSON have no order");
    keys.push_back({field.id, name.starts_with('-')});
  }
  return keys;
}

Result<std::vector<Filter>> filters_of(const Catalog& table, const GrantMatch& match) {
  std::vector<Filter> filters;
  JsonParser parser;
  for (const auto& [name, condition] : match) {
    TRY_ASSIGN(Field field, compared_field(table, {true, {}}, name));
    TRY_ASSIGN(const JsonNode* const json, parser.parse(condition));
    TRY(MatchReader(std::move(field), filters).read(*json));
  }
  return filters;
}

}  // namespace

RecordBounds bounds_of(const Catalog& table, const TableReach& reach) {
  if (reach.has_every_record()) return {};
  std::vector<std::vector<Filter>> alternatives;
  for (const GrantMatch& match : reach.matches) {
    if (auto filters = filters_of(table, match)) alternatives.push_back(std::move(*filters));
  }
  return {std::move(alternatives)};
}

Result<std::vector<Filter>> parse_match(const Catalog& table, const FieldGroups& readable, const JsonNode& json) {
  if (!json.is(Type::object)) return error(Errc::invalid, "match must be an object, with a condition for each field");
  std::vector<Filter> filters;
  for (const JsonNode& member : json) {
    TRY_ASSIGN(Field field, compared_field(table, readable, member.key));
    TRY(MatchReader(std::move(field), filters).read(member));
  }
  return filters;
}

Result<std::int64_t> parse_as_of(const Catalog& table, std::string_view text, std::int64_t now) {
  const Schema& schema = table.schema();
  TRY_ASSIGN(const Nanos time, parse_time("as_of", text, now));
  if (!schema.has_history()) return error(Errc::invalid, "the table keeps no history: set history in its definition");
  if (schema.history_versions == 0 && time < now - schema.history_span) {
    return error(Errc::invalid, "as_of is before the {} days of history that the table keeps",
                 schema.history_span / nanos_per_day);
  }
  return time;
}

Result<std::vector<const Field*>> parse_references(const Catalog& table, const FieldGroups& readable,
                                                   const std::vector<std::string>& names) {
  std::vector<const Field*> fields;
  for (const std::string& name : names) {
    TRY_ASSIGN(const Field* const field, table.require(name, readable));
    if (field->references.empty()) return refuse_field(name, "it references no table, so it cannot be expanded");
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  }
  return fields;
}

Result<QueryRequest> parse_query(const Catalog& table, const FieldGroups& readable, const JsonNode& json,
                                 std::int64_t now) {
  if (!json.is(Type::object))
    return error(Errc::invalid, R"(a query is an object such as {{"match": {{"city": "Oslo"}}}})");
  QueryRequest request;
  RecordQuery& query = request.query;
  std::optional<std::vector<std::string>> chosen;
  bool stamps = false;
  for (const JsonNode& member : json) {
    const std::string_view key = member.key;
    if (member.is(Type::null) && key != "match") continue;
    if (key == "match") {
      TRY_ASSIGN(query.question.filters, parse_match(table, readable, member));
    } else if (key == "fields") {
      TRY_ASSIGN(chosen, names_in(member));
    } else if (key == "sort") {
      TRY_ASSIGN(query.sort, parse_sort(table, readable, member));
    } else if (key == "expand") {
      TRY_ASSIGN(const auto names, names_in(member));
      TRY_ASSIGN(request.expanded, parse_references(table, readable, names));
    } else if (key == "as_of") {
      TRY_ASSIGN(query.question.as_of, parse_as_of(table, member.text, now));
    } else if (key == "limit") {
      query.limit = static_cast<std::size_t>(member.integer().value_or(0));
      if (query.limit == 0 || query.limit > limits::query_records)
        return error(Errc::invalid, "limit must be from 1 to {}", limits::query_records);
    } else if (key == "continuation") {
      query.continuation = decode_base64(member.text).value_or("?");
    } else if ((key == "explain" || key == "count" || key == "stamps") && member.is(Type::boolean)) {
      (key == "explain" ? request.explains : key == "count" ? request.counts : stamps) = member.text == "true";
    } else {
      return error(Errc::invalid,
                   "{} is unknown or malformed: a query has match, fields, sort, limit, continuation, expand and "
                   "as_of, and the booleans count, stamps and explain",
                   in_quotes(key));
    }
  }
  TRY_ASSIGN(request.projection, project(table, readable, chosen));
  request.projection.include(table, request.expanded);
  request.projection.stamps = stamps;
  return request;
}

}  // namespace dendro
