#include "formats/input/table/channels.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/units.h"
#include "storage/sensor/name_pattern.h"

namespace dendro {
namespace {

using Values = std::vector<Column*>;

bool has_time_of_day(const Column* column) { return column->time_of_day.has_value(); }

// Of the rows under the header, the one that has the most units. Others may give a statistic or a column's width.
void take_unit_row(const FoundTable& table, Layout& layout) {
  const auto units_in = [&](const std::vector<std::string>& row) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < std::min(row.size(), layout.columns.size()); ++i) {
      const bool is_label = i == 0 && named_one_of(row[i], {"unit", "units", "ts"});
      count += is_label || (layout.columns[i].role == Role::value && !unit_in_cell(row[i]).empty()) ? 1 : 0;
    }
    return count;
  };
  const auto row = std::ranges::max_element(table.under_header, {}, units_in);
  if (row == table.under_header.end() || units_in(*row) == 0) return;
  for (std::size_t i = 0; i < std::min(row->size(), layout.columns.size()); ++i) {
    if (layout.columns[i].unit.empty()) layout.columns[i].unit = bare_unit((*row)[i]);
  }
}

void take_preamble_names(const PreambleFacts& facts, const Values& values, Layout& layout) {
  const bool complete = facts.channels.size() == values.size() && facts.channels.rbegin()->first == values.size() &&
                        std::ranges::none_of(facts.channels, [](const auto& each) { return each.second.name.empty(); });
  if (!complete) {
    if (layout.options.channel.empty()) {
      layout.notices.emplace_back("the table has no header, so channels are named by column");
    }
    return;
  }
  for (const auto& [number, channel] : facts.channels) *values[number - 1] = {Role::value, channel.name, channel.unit};
  layout.notices.emplace_back("the table has no header, so channels are named as in the text above it");
}

void make_names_distinct(const Values& values, Layout& layout) {
  std::set<std::string> taken;
  for (Column* column : values) {
    std::ranges::replace_if(
        column->name, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
    std::erase(column->name, '\r');
    while (!column->time_of_day && !taken.insert(column->name).second) {
      column->name += fmt::format(" (column {})", column - layout.columns.data() + 1);
      layout.notices.push_back(fmt::format("a repeated name becomes the channel {}", in_quotes(column->name)));
    }
  }
}

// A name with a slip in it would store readings where the user does not look for them.
Status check_names_exist(const Values& values, const ReadOptions& options) {
  const auto check = [&](const char* flag, const std::string& name, const std::string& pattern) -> Status {
    const auto fits = [&](const Column* column) { return matches_any({pattern}, column->name); };
    if (std::ranges::any_of(values, fits)) return ok;
    return error(Errc::invalid, "{} names {}, which is no channel of this file; {} lists them", options.spelt(flag),
                 in_quotes(name), options.spelt("dry_run"));
  };
  for (const std::string& name : options.picked) TRY(check("pick", name, name));
  for (const auto& [name, renamed] : options.renames) {
    if (name != options.channel) TRY(check("rename", name, exact_pattern(name)));
  }
  return ok;
}

Status choose_channels(Values& values, const ReadOptions& options) {
  if (!options.earlier) TRY(check_names_exist(values, options));
  for (Column* column : values) {
    if (!options.wants(column->name)) column->role = Role::left_out;
  }
  std::erase_if(values, [](const Column* column) { return column->role != Role::value; });
  if (values.empty()) return error(nothing_wanted(options), "{} leaves no channel", options.spelt("skip"));
  if (!options.channel.empty()) {
    if (values.size() == 1 || std::ranges::all_of(values, has_time_of_day)) return ok;
    return error(Errc::invalid, "{} names one channel, but the file has {} columns of values: choose one with {}",
                 options.spelt("channel"), values.size(), options.spelt("pick"));
  }
  std::set<std::string> taken;
  for (const Column* column : values) {
    const std::string name = options.renamed(column->name);
    if (const Status checked = options.check_name("channel", name); !checked) {
      return error(Errc::invalid, "the column {}: {}", in_quotes(name), checked.error().message);
    }
    if (!taken.insert(name).second && !column->time_of_day) {
      return error(Errc::invalid, "{} gives two columns the name {}", options.spelt("rename"), in_quotes(name));
    }
  }
  return ok;
}

}  // namespace

Status describe_channels(const FoundTable& table, const PreambleFacts& facts, bool has_names, Layout& layout) {
  Values values;
  for (Column& column : layout.columns) {
    if (column.role == Role::value) values.push_back(&column);
  }
  take_unit_row(table, layout);
  if (!has_names && !layout.has(Role::channel)) take_preamble_names(facts, values, layout);
  for (Column* column : values) {
    if (const auto stated = facts.units.find(column->name); column->unit.empty()) {
      column->unit = stated != facts.units.end() ? stated->second : std::string(unit_in_name(column->name));
    }
    if (column->time_of_day) column->name = "value";
    if (!check_sensor_name("unit", column->unit)) column->unit.clear();
  }
  if (layout.has(Role::channel)) return ok;
  // Until the encoding is known, the names cannot be checked. In JSON, later records may have further keys.
  if (std::ranges::count(layout.open, "encoding", &OpenQuestion::parameter) > 0 || layout.syntax == Syntax::json)
    return ok;
  make_names_distinct(values, layout);
  return choose_channels(values, layout.options);
}

}  // namespace dendro
