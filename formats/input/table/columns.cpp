#include "formats/input/table/columns.h"

#include <algorithm>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/channels.h"
#include "formats/input/table/side_columns.h"
#include "formats/input/table/time_roles.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

bool is_value(std::string_view name) { return named_one_of(name, {"value"}); }

// Of a key such as "device.id", both "deviceid" and "id" count.
bool ends_in_one_of(std::string_view name, std::initializer_list<std::string_view> keys) {
  return named_one_of(name, keys) || named_one_of(name.substr(name.rfind('.') + 1), keys);
}

class Assigner {
 public:
  Assigner(const FoundTable& table, const PreambleFacts& facts, Layout& layout)
      : table_(table), facts_(facts), layout_(layout), options_(layout.options) {}

  Status run() {
    const bool preamble_names_all = table_.header.empty() && facts_.column_names.size() == table_.names.size() &&
                                    facts_.column_names.rbegin()->first + 1 == table_.names.size();
    for (std::size_t i = 0; i < table_.names.size(); ++i)
      layout_.columns.push_back({Role::left_out, preamble_names_all ? facts_.column_names.at(i) : table_.names[i]});
    has_names_ = preamble_names_all || !table_.header.empty();
    if (!layout_.is_untimed) layout_.columns[table_.time_column].role = Role::time;
    TRY(assign_as_told());
    TRY(assign_by_name());
    contents_ = sample_contents(table_, layout_);
    TRY(assign_time_roles(table_, contents_, told_times_, layout_));
    TRY(assign_channel_by_contents());
    assign_serial_by_contents();
    const std::vector<std::size_t> beside = assign_values();
    assign_times_of_day(table_, contents_, layout_);
    TRY(check_series());
    check_second_time();
    judge_side_columns(table_, contents_, beside, layout_);
    return describe_channels(table_, facts_, has_names_, layout_);
  }

 private:
  const std::string& name_of(std::size_t column) const { return layout_.columns[column].name; }

  // A column that the user skips gets no role.
  template <class Fits>
  bool give(Role role, Fits fits) {
    return give_role(layout_, role, [&](std::size_t i) { return !options_.skips(name_of(i)) && fits(i); });
  }

  Status give_by_name(Role role, std::initializer_list<std::string_view> keys) {
    const auto fits = [&](std::string_view name) { return named_one_of(name, keys); };
    if (!layout_.has(role) && std::ranges::count_if(table_.names, fits) > 1) {
      return error(Errc::invalid, "the header has more than one {} column", *keys.begin());
    }
    give(role, [&](std::size_t i) { return fits(table_.names[i]); });
    return ok;
  }

  Status assign_by_name() {
    TRY(give_by_name(Role::serial, {"serial", "serialnumber", "serialno", "serialnr"}));
    TRY(give_by_name(Role::channel, {"channel", "channelname", "channelid"}));
    TRY(give_by_name(Role::flags, {"flags"}));
    if (layout_.has(Role::channel)) TRY(give_by_name(Role::value, {"value"}));
    if (layout_.syntax == Syntax::json || layout_.has(Role::channel) || layout_.has(Role::value) ||
        std::ranges::any_of(table_.names, is_value)) {
      TRY(give_by_name(Role::unit, {"unit", "units"}));
      TRY(give_by_name(Role::interval, {"interval"}));
    }
    return ok;
  }

  Status assign_as_told() {
    for (const auto& [role, name] : options_.named_columns) {
      const std::string flag = options_.spelt(std::string(role_name(role)) + "_column");
      const auto column = find_column(table_.names, name);
      if (!column && role == Role::tag && options_.earlier) continue;
      if (!column) {
        return error(Errc::invalid, "{} names {}, which is no column of {}", flag, in_quotes(name),
                     in_quotes(table_.header.empty() ? table_.rows.substr(0, table_.rows.find('\n')) : table_.header));
      }
      Role& given = layout_.columns[*column].role;
      if (given != Role::left_out && (role != Role::time || !told_times_.empty())) {
        return error(Errc::invalid, "{} names {}, which holds the {}", flag, in_quotes(name), role_name(given));
      }
      given = role;
      if (role == Role::time) told_times_.push_back(*column);
    }
    return ok;
  }

  // Left out as text, such a column would let the readings of several channels run together.
  Status assign_channel_by_contents() {
    const bool has_value = layout_.has(Role::value) || std::ranges::any_of(table_.names, is_value);
    for (const std::string_view key :
         {"parameter", "variable", "metric", "entityid", "field", "quantity", "measurement", "signal", "tagname"}) {
      const bool sure = has_value || key == "parameter" || key == "variable" || key == "metric" || key == "entityid";
      const auto fits = [&](std::size_t i) { return contents_[i].is_text() && named_one_of(table_.names[i], {key}); };
      if (sure && options_.channel.empty() && give(Role::channel, fits)) return give_by_name(Role::value, {"value"});
    }
    return ok;
  }

  // These names mean a serial only where the user gave none, or the cells cannot be values.
  void assign_serial_by_contents() {
    for (std::size_t i = 0; i < contents_.size(); ++i) {
      // A serial that is given only in the first row is that of all rows.
      const ColumnContents& cells = contents_[i];
      const bool only_first = cells.numbers + cells.texts == 1 &&
                              contents_[table_.time_column].texts + contents_[table_.time_column].numbers > 1;
      if (layout_.columns[i].role != Role::serial || !only_first || i + 1 < contents_.size() ||
          layout_.syntax != Syntax::table || !check_sensor_name("serial", cells.first_cell))
        continue;
      layout_.columns[i].role = Role::left_out;
      spent_column_ = i;
      if (options_.serial.empty()) layout_.options.serial = cells.first_cell;
    }
    give(Role::serial, [&](std::size_t i) {
      const std::string& name = table_.names[i];
      return options_.serial.empty() &&
             (named_one_of(name, {"sensorid", "deviceid", "loggerid", "stationid", "stationsid", "siteid", "siteno"}) ||
              (layout_.syntax == Syntax::json &&
               ends_in_one_of(name, {"serial", "serialnumber", "deviceid", "deveui"})) ||
              (contents_[i].is_text() && named_one_of(name, {"sensor", "device", "logger", "station", "sn"})));
    });
    if (!layout_.has(Role::serial) && options_.serial.empty() && !facts_.serial.empty()) {
      layout_.options.serial = facts_.serial;
      layout_.notices.push_back(fmt::format("the serial is {}, as the file says", in_quotes(facts_.serial)));
    }
    if (options_.serial.empty() && options_.earlier && !facts_.mentions_serial)
      layout_.options.serial = options_.earlier->serial;
  }

  // It takes both its name and its values.
  bool numbers_rows(std::size_t i, bool is_only_one) const {
    const ColumnContents& cells = contents_[i];
    const std::string& name = name_of(i);
    if (is_only_one || !cells.only_counts()) return false;
    if (name == "#" || name == "No." || name == "No" || (name.empty() && i == 0) ||
        named_one_of(
            name, {"record", "recordnumber", "recno", "row", "rownumber", "id", "entryid", "nr", "unnamed0", "scan"}))
      return true;
    if (!cells.counts_by_one()) return false;
    if (named_one_of(name, {"index"})) return i == 0 || cells.numbers > 1;
    constexpr std::size_t long_count = 10;
    const bool is_plain_count = cells.first_cell == "0" || cells.first_cell == "1" || cells.numbers >= long_count;
    return i == 0 && cells.numbers >= 3 && is_plain_count && !is_value(name);
  }

  // Returns the columns that are neither values nor sure to be of no use.
  std::vector<std::size_t> assign_values() {
    const bool value_named = layout_.has(Role::value);
    const bool is_only_one = !value_named && std::ranges::count(layout_.columns, Role::left_out, &Column::role) == 1;
    const auto holds_values = [&](std::size_t i) {
      const bool is_id = named_one_of(name_of(i), {"id", "sensorid", "deviceid", "loggerid", "stationid", "nodeid"});
      const bool is_text = contents_[i].is_text() && !is_value(name_of(i));
      return !value_named && (is_only_one || (!is_text && !is_id));
    };
    std::vector<std::size_t> beside;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      Column& column = layout_.columns[i];
      const bool unused = contents_[i].numbers + contents_[i].texts == 0;
      if (column.role != Role::left_out || i == spent_column_ || (unused && (column.name.empty() || value_named)))
        continue;
      const bool counts_rows = numbers_rows(i, is_only_one);
      if (column.name.empty()) column.name = fmt::format("column{}", i + 1);
      if (counts_rows) {
        layout_.notices.push_back(left_out_notice(layout_, i, "numbers the rows"));
      } else if (!holds_values(i)) {
        beside.push_back(i);
      } else if (!layout_.has(Role::channel) || !options_.skips(column.name)) {
        column.role = Role::value;
      }
    }
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) take_unit_of_cells(layout_.columns[i], contents_[i]);
    return beside;
  }

  void take_unit_of_cells(Column& column, const ColumnContents& cells) {
    if (column.role != Role::value || cells.with_units == 0) return;
    column.unit = cells.unit;
    layout_.units_in_values = layout_.has(Role::channel) && !layout_.has(Role::unit) && cells.has_other_units;
  }

  Status check_series() {
    const auto values = std::ranges::count_if(
        layout_.columns, [](const Column& column) { return column.role == Role::value && !column.time_of_day; });
    if (!has_names_ && options_.named_columns.empty() && !layout_.is_untimed &&
        (layout_.columns[0].role != Role::time || layout_.has(Role::left_out))) {
      const auto is_text = [](const ColumnContents& contents) {
        return contents.texts > contents.clocks + contents.half_days;
      };
      const bool is_first = table_.time_column == 0 || (table_.time_column == 1 && numbers_rows(0, false));
      if (!is_first || std::any_of(contents_.begin() + static_cast<std::ptrdiff_t>(table_.time_column) + 1,
                                   contents_.end(), is_text)) {
        layout_.ask(
            "time_column", std::to_string(table_.time_column + 1),
            fmt::format(
                "the table at line {} has no header: add one, such as serial,channel,time,value,flags, or number "
                "the columns with {}, {} and their like",
                table_.first_line, options_.spelt("time_column"), options_.spelt("serial_column")));
      }
    }
    if (!layout_.has(Role::value))
      return error(nothing_wanted(options_), "no column holds values, under the header {}", in_quotes(table_.header));
    if (values > 1 && layout_.has(Role::channel)) {
      return error(
          Errc::invalid,
          "the file has a channel column and {} columns of numbers: name one of them \"value\", or choose it with {}",
          values, options_.spelt("value_column"));
    }
    if (!layout_.has(Role::serial) && options_.serial.empty()) {
      layout_.ask(
          "serial", "SERIAL",
          fmt::format("the file does not plainly state a serial: name the sensor with {}, or its column with {}",
                      options_.spelt("serial"), options_.spelt("serial_column")));
    }
    note_overruled(Role::serial, "serial", !options_.serial.empty());
    note_overruled(Role::channel, "channel", !options_.channel.empty());
    note_overruled(Role::unit, "unit", !options_.unit.empty());
    note_overruled(Role::interval, "interval", options_.interval != 0);
    return ok;
  }

  // Tables may stand side by side, each with its own times.
  void check_second_time() {
    const auto plain_words = [&](std::size_t i) {
      std::vector<std::string> words = words_of(name_of(i));
      std::erase_if(words, [](const std::string& word) { return is_digit(word[0]); });
      return words;
    };
    const std::size_t first = table_.time_column;
    if (options_.names_column(Role::time) || !has_names_ || layout_.syntax != Syntax::table || layout_.is_untimed)
      return;
    for (std::size_t i = first + 2; i + 1 < layout_.columns.size(); ++i) {
      if (!looks_like_time(contents_[i].first_cell) || layout_.columns[i - 1].role != Role::value ||
          plain_words(i) != plain_words(first))
        continue;
      bool differs = false;
      table_.sample([&](Cells cells) { return !(differs = !cells[i].empty() && cells[i] != cells[first]); });
      if (!differs) continue;
      return layout_.ask(
          "time_column", "NUMBER",
          fmt::format("columns {} and {} both hold times, and they differ: read the file once for each, with {} and {}",
                      first + 1, i + 1, options_.spelt("time_column"), options_.spelt("pick")));
    }
  }

  void note_overruled(Role role, std::string_view name, bool given) {
    if (!given || !layout_.has(role)) return;
    layout_.notices.push_back(fmt::format("{} applies only where the {} column is empty", options_.spelt(name), name));
  }

  const FoundTable& table_;
  const PreambleFacts& facts_;
  Layout& layout_;
  const ReadOptions& options_;
  std::vector<ColumnContents> contents_;
  std::vector<std::size_t> told_times_;
  std::optional<std::size_t> spent_column_;
  bool has_names_ = false;
};

}  // namespace

Status assign_roles(const FoundTable& table, const PreambleFacts& facts, Layout& layout) {
  return Assigner(table, facts, layout).run();
}

}  // namespace dendro
