#include "formats/tables/value_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "coordinator/tables/rules.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"
#include "formats/text/json_writer.h"
#include "storage/record/field_value.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

constexpr Nanos nanos_per_milli = 1'000'000;

Error not_a(const Field& field, std::string_view shown, std::string_view hint = {}) {
  return refuse_field(field.name, fmt::format("{} is not of the type {}{}", shown, name_of(field.type), hint));
}

// "3.0" is one, as programs that read a column with gaps save it so.
std::optional<std::int64_t> whole_integer(std::string_view text, char decimal_mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view rest(end, text.end());
  const bool zeros =
      rest.empty() || (rest.front() == decimal_mark && rest.find_first_not_of('0', 1) == std::string_view::npos);
  return failure == std::errc() && zeros ? std::optional(number) : std::nullopt;
}

std::optional<bool> boolean_named(std::string_view text) {
  if (text == "1" || equals_ignoring_case(text, "t")) return true;
  return text == "0" || equals_ignoring_case(text, "f") ? std::optional(false) : truth_named(text);
}

// "1,200" is an integer only if its comma groups thousands. But "1,000" is one either way.
std::optional<std::int64_t> integer_in_file(std::string_view text, const ReadOptions& options) {
  std::optional<double> found;
  for (const char mark : {'.', ','}) {
    if (options.groups_thousands && mark != options.decimal_mark) continue;
    const auto number = cell_value(text, mark, {}, true);
    if (!number || !is_digit(text.back()) || std::fabs(*number) >= 0x1p53 || std::trunc(*number) != *number) continue;
    if (found && found != number) return std::nullopt;
    found = number;
  }
  return found ? std::optional(static_cast<std::int64_t>(*found)) : std::nullopt;
}

Result<std::string> number_from_text(const Field& field, std::string_view text, const ReadOptions& options) {
  const bool has_point = options.decimal_mark == 0 || (options.is_sheet && whole_value(text));
  const char mark = has_point ? '.' : options.decimal_mark;
  const bool may_be_grouped = options.records && text.find_first_not_of("+-0123456789") != std::string_view::npos &&
                              !(options.is_sheet && whole_value(text));
  if (field.type == FieldType::real) {
    auto number = whole_value(text, mark);
    if (!number && may_be_grouped) number = formatted_value(text, mark, options.groups_thousands);
    if (number) return real_value(*number);
  } else if (const auto number =
                 may_be_grouped && text.size() < 16 ? integer_in_file(text, options) : whole_integer(text, mark)) {
    return integer_value(*number);
  }
  const bool may_be_mark = is_number(text) && (field.type == FieldType::real || text.ends_with("000"));
  return not_a(field, in_quotes(text),
               !options.records ? ""
               : may_be_mark    ? "; for another decimal mark, give " + options.spelt("decimal_mark")
               : std::ranges::none_of(text, is_digit)
                   ? "; if it stands for an empty cell, give " + options.spelt("missing")
                   : "");
}

// PostgreSQL's {a,"b c"} as JSON. Empty if it has NULL or arrays in it, or is of another form.
std::optional<std::string> json_of_array_literal(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  std::string json;
  JsonWriter writer(json);
  writer.open_array();
  for (text.remove_prefix(1); text.size() > 1; text.remove_prefix(1)) {
    std::string element;
    const bool is_quoted = text[0] == '"';
    std::size_t at = is_quoted ? 1 : 0;
    for (; at + 1 < text.size() && text[at] != '"' && (is_quoted || (text[at] != ',' && text[at] != '{')); ++at)
      element += text[text[at] == '\\' ? ++at : at];
    text.remove_prefix(std::min(at + (is_quoted ? 1 : 0), text.size()));
    if (!(text == "}" || text.starts_with(',')) || (!is_quoted && (element.empty() || element == "NULL")))
      return std::nullopt;
    writer.value(is_quoted ? element : trimmed(element));
  }
  writer.close_array();
  return json;
}

// A year of two digits that would lie far ahead is more likely one of birth, or of building.
bool is_of_doubtful_century(std::string_view date, std::int32_t day, const ReadOptions& options) {
  constexpr std::int32_t days_ahead_max = 10 * 366;
  return options.records && day > day_of(options.now) + days_ahead_max && day < day_of(all_time.to) &&
         date.find(date_text(day).substr(0, 4)) == std::string_view::npos;
}

bool only_apostrophes(std::string_view text) { return text.find_first_not_of('\'') == std::string_view::npos; }

}  // namespace

Field time_field(std::string_view name, FieldId id) {
  return {.id = id, .name = std::string(name), .type = FieldType::time};
}

Result<std::int64_t> time_from_text(std::string_view name, std::string_view text, const ReadOptions& options) {
  const char* const end = text.end();
  std::int32_t day = 0;
  Clock clock;
  const bool is_compact = options.records && is_compact_date(text) && text.size() != 10;  // Ten digits are seconds.
  const char* const after_date = is_compact ? parse_compact_date(text.begin(), end, day, clock)
                                            : parse_date(text.begin(), end, options.date_order, day);
  if (after_date != nullptr && parse_clock_after_date(after_date, end, true, clock) == end) {
    if (is_of_doubtful_century({text.begin(), after_date}, day, options))
      return refuse_field(name, fmt::format("{} may lie in either century: write its year in full", in_quotes(text)));
    const Nanos local = day * nanos_per_day + clock.since_midnight;
    if (clock.offset || (after_date == end && !options.zone && (!is_compact || text.size() == 8)))
      return local - clock.offset.value_or(0) * nanos_per_second;
    if (!options.zone) {
      return refuse_field(name, fmt::format("{} has no offset: add one, such as Z{}", in_quotes(text),
                                            options.records ? ", or give " + options.spelt("timezone") : ""));
    }
    const Zone::Instants found = Zone(*options.zone).find(local);
    if (found.repeat_after == 0) return found.first;
    return refuse_field(name, fmt::format("the clocks changed at {}: add its offset", in_quotes(text)));
  }
  // A shorter number is more likely a year, a date without marks, or seconds.
  constexpr Nanos least_epoch = 100'000'000'000 * nanos_per_milli;
  if (Nanos time = 0; parse_count(text.begin(), end, nanos_per_milli, '.', time) == end && !text.empty() &&
                      all_time.contains(time) && time >= least_epoch)
    return time;
  if (const auto unit = options.records ? plausible_epoch_unit(text) : std::nullopt) {
    if (Nanos time = 0; parse_count(text.begin(), end, unit->length, '.', time) == end) return time;
  }
  const bool unordered = options.records && options.date_order == DateOrder::unknown &&
                         parse_date(text.begin(), end, DateOrder::dmy, day) != nullptr;
  return refuse_field(
      name, fmt::format("{} is not a time such as 2024-01-15T08:00:00Z, a date, or epoch milliseconds from 1974 on, "
                        "within the years 1680 to 2259{}",
                        in_quotes(text),
                        unordered || (options.records && parse_date(text.begin(), end, DateOrder::mdy, day) != nullptr)
                            ? "; give the order of its date with " + options.spelt("date_order")
                            : ""));
}

Result<std::string> elements_from_json(const Field& field, const JsonNode& json) {
  std::vector<std::string> texts;
  if (json.is(Type::string)) texts.push_back(text_value(json.text));
  bool all_strings = json.is(Type::string) || json.is(Type::array);
  for (const JsonNode& element : json) {
    all_strings = all_strings && element.is(Type::string);
    texts.push_back(text_value(element.text));
  }
  if (!all_strings) return refuse_field(field.name, fmt::format("a {} holds only strings", name_of(field.type)));
  if (field.type == FieldType::set) {
    std::ranges::sort(texts);
    texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  }
  return collection_value({texts.begin(), texts.end()});
}

JsonNode without_wrapping(const JsonNode& json, const ReadOptions& options) {
  const JsonNode* inner = &json;
  while (options.records && inner->is(Type::object) && inner->extent > 1 && inner[1].extent + 1 == inner->extent) {
    const std::string_view key = inner[1].key;
    if (key != "$oid" && key != "$date" && key != "$uuid" && !key.starts_with("$number")) break;
    ++inner;
  }
  if (inner == &json || inner->extent > 1) return json;
  return {.type = inner->key.starts_with("$number") ? Type::number : inner->type, .key = json.key, .text = inner->text};
}

Result<std::string> value_from_json(const Field& field, const JsonNode& json, const ReadOptions& options) {
  if (json.is(Type::null)) return std::string();
  const FieldType type = field.type;
  if (type == FieldType::json) return text_value(json.dump());
  if (const JsonNode plain = without_wrapping(json, options); plain.extent != json.extent)
    return value_from_json(field, plain, options);
  if (field.is_collection() && json.is(Type::array)) return elements_from_json(field, json);
  if (type == FieldType::string && json.is(Type::string)) return text_value(json.text);
  if (type == FieldType::boolean && json.is(Type::boolean)) return integer_value(json.text == "true" ? 1 : 0);
  if (type == FieldType::time && (json.is(Type::string) || json.is(Type::number)))
    return value_from_text(field, json.text, options);
  if ((type == FieldType::integer || type == FieldType::real || type == FieldType::counter) && json.is(Type::number)) {
    static const ReadOptions with_points;
    return number_from_text(field, json.text, with_points);
  }
  constexpr std::size_t shown_bytes = 60;
  return not_a(field, json.is(Type::string)   ? in_quotes(json.text)
                      : json.is(Type::array)  ? "an array"
                      : json.is(Type::object) ? "an object"
                                              : json.text.substr(0, shown_bytes));
}

Result<std::string> value_from_text(const Field& field, std::string_view text, const ReadOptions& options) {
  if (field.type == FieldType::string) return text_value(text);
  if (field.type == FieldType::boolean) {
    const auto truth = boolean_named(text);
    return truth ? Result<std::string>(integer_value(*truth ? 1 : 0)) : not_a(field, in_quotes(text));
  }
  if (field.type == FieldType::time) {
    TRY_ASSIGN(const std::int64_t time, time_from_text(field.name, text, options));
    return integer_value(time);
  }
  if (field.type != FieldType::json && !field.is_collection()) return number_from_text(field, text, options);
  thread_local JsonParser parser;
  const auto literal = field.is_collection() && options.records ? json_of_array_literal(text) : std::nullopt;
  const auto json = parser.parse(literal ? *literal : text);
  if (!json)
    return refuse_field(field.name, fmt::format("{} is not JSON{}", in_quotes(text),
                                                field.is_collection() ? R"( such as ["a","b"])" : ""));
  return value_from_json(field, **json, options);
}

void write_field_value(JsonWriter& json, FieldType type, std::string_view value) {
  if (const auto text = text_of(value)) {
    type == FieldType::json ? json.raw(*text) : json.value(*text);
  } else if (const auto number = integer_of(value); number && type == FieldType::time) {
    std::array<char, TimePrinter::room> room{};
    json.value(std::string_view(room.data(),
                                TimePrinter().print(room.data(), std::clamp(*number, all_time.from, all_time.to))));
  } else if (number) {
    type == FieldType::boolean ? json.value(*number != 0) : json.value(*number);
  } else if (const auto real = real_of(value)) {
    std::array<char, ValuePrinter::room> room{};
    json.raw({room.data(), ValuePrinter().print(room.data(), *real)});
  } else if (const auto elements = elements_of(value)) {
    json.open_array();
    for (const std::string_view element : *elements) json.value(element.substr(1));
    json.close_array();
  } else {
    json.value(nullptr);
  }
}

void append_value_cell(std::string& out, FieldType type, std::string_view value) {
  if (value.empty()) return;
  if (const auto text = text_of(value); text && type == FieldType::string) {
    out += only_apostrophes(*text) ? '\'' + std::string(*text) : csv_cell(*text, true);
  } else if (text || elements_of(value)) {
    std::string cell;
    JsonWriter json(cell);
    write_field_value(json, type, value);
    out += csv_cell(cell);
  } else {
    const std::size_t begin = out.size();
    JsonWriter json(out);
    write_field_value(json, type, value);
    if (type == FieldType::time) out.erase(begin, 1).pop_back();
  }
}

bool looks_like_trailer(std::string_view id) {
  id.remove_prefix(std::min(id.find_first_not_of('\''), id.size()));
  if (id.ends_with(':')) id.remove_suffix(1);
  constexpr std::array totals{"total", "totals", "grand total", "sum", "summe", "gesamt"};
  return id.starts_with("# ") ||
         std::ranges::any_of(totals, [&](const char* word) { return equals_ignoring_case(id, word); });
}

std::string_view text_of_cell(std::string_view cell) {
  return !cell.empty() && only_apostrophes(cell) ? cell.substr(1) : without_formula_guard(cell, true);
}

}  // namespace dendro
