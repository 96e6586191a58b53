#include "formats/input/json/sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/json/members.h"
#include "formats/input/table/time_columns.h"

namespace dendro {
namespace {

bool names_channel(const JsonMember& member) { return member.key.size() == 7 && named_one_of(member.key, {"channel"}); }

// The keys in the order in which they first have a value, and that value.
struct JsonKeys {
  std::vector<std::string> names;
  std::vector<std::string> firsts;
  std::unordered_map<std::string, std::size_t> columns;

  void add(JsonMember& member) {
    if (member.text.empty() || member.is_nested || (!member.is_new && member.column < names.size())) return;
    member.is_new = false;
    member.column = SIZE_MAX;
    if (names.size() == limits::columns_max && !columns.contains(member.key)) return;
    member.column = columns.try_emplace(member.key, names.size()).first->second;
    if (member.column < names.size()) return;
    names.push_back(member.key);
    firsts.emplace_back(member.text);
  }

  std::optional<std::size_t> time_column(const ReadOptions& options) const {
    if (options.names_column(Role::time)) return find_column(names, options.named_columns[0].second);
    const auto rank = [&](std::size_t i) {
      const auto date = any_date(firsts[i]);
      const int certainty = names_time(names[i].substr(names[i].rfind('.') + 1));
      const bool is_time = date || plausible_epoch_unit(firsts[i]) || is_compact_date(firsts[i]);
      // An epoch must be named as one, as any large number looks like it.
      const bool fits = date || (is_time && (certainty > 0 || names[i] == "t" || names[i] == "dt"));
      return std::tuple(fits || certainty == 2, fits, certainty > 0, date && date->has_clock, certainty,
                        names[i].find('.') == std::string::npos);
    };
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (std::get<0>(rank(i)) && (!best || rank(i) > rank(*best))) best = i;
    }
    return best ? best : year_column(names);
  }
};

void append_row(std::span<const JsonMember> members, std::vector<std::string_view>& cells, std::string& rows) {
  std::size_t width = 0;
  for (const JsonMember& member : members) {
    if (member.is_new || member.is_nested || member.column >= cells.size()) continue;
    cells[member.column] = member.text;
    width = std::max(width, member.column + 1);
  }
  for (std::size_t i = 0; i < width; ++i) {
    const std::string_view cell = std::exchange(cells[i], {}).substr(0, limits::string_field_bytes);
    const bool is_quoted = cell.find_first_of("\",\r\n") != std::string_view::npos;
    if (is_quoted) rows += '"';
    for (const char letter : cell) rows.append(letter == '"' ? 2 : 1, letter);
    rows += is_quoted ? "\"," : ",";
  }
  rows += '\n';
}

}  // namespace

// Records that name a channel may lie among others, whose keys are channels. The table then has only the former.
Result<FoundTable> sample_json(std::string_view head, const ReadOptions& options, std::string& rows) {
  JsonKeys keys;
  std::vector<std::string_view> cells;
  Status first_failure = ok;
  bool are_long = false;
  bool has_records = false;
  for (JsonLineReader records(head, options); rows.size() < limits::layout_bytes && records.next();) {
    has_records = true;
    if (const Status parsed = records.parse(); !parsed) {
      if (first_failure) first_failure = parsed;
      continue;
    }
    const bool is_long = std::ranges::any_of(records.members(), names_channel);
    if (are_long && !is_long) continue;
    if (is_long && !std::exchange(are_long, true)) {
      keys = {};
      rows.clear();
      for (JsonMember& member : records.members()) member.is_new = true;
    }
    for (JsonMember& member : records.members()) keys.add(member);
    cells.resize(keys.names.size());
    append_row(records.members(), cells, rows);
  }
  if (!has_records) return FoundTable();
  if (keys.names.empty()) TRY(first_failure);
  const auto time = keys.time_column(options);
  if (!time) {
    return error(Errc::invalid, "no JSON record is a well-formed object with a {}: name another key with {}",
                 in_quotes(options.names_column(Role::time) ? options.named_columns[0].second : "time"),
                 options.spelt("time_column"));
  }
  return FoundTable{
      .names = keys.names, .header = fmt::format("{}", fmt::join(keys.names, ",")), .time_column = *time, .rows = rows};
}

}  // namespace dendro
