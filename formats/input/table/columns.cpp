#include "formats/input/table/columns.h"

#include <algorithm>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/channels.h"
#include "formats/input/table/contents.h"
#include "formats/input/table/time_columns.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

bool is_value(std::string_view name) { return named_one_of(name, {"value"}); }

class Assigner {
 public:
  Assigner(const FoundTable& table, const PreambleFacts& facts, Layout& layout)
      : table_(table), facts_(facts), layout_(layout), options_(layout.options) {}

  Status run() {
    for (const std::string& name : table_.names) layout_.columns.push_back({Role::left_out, name});
    layout_.columns[table_.time_column].role = Role::time;
    TRY(assign_as_told());
    TRY(assign_by_name());
    contents_ = sample_contents(table_, layout_);
    TRY(told_times_.size() > 1 ? assign_told_time_parts() : assign_time_parts());
    assign_half_day();
    TRY(assign_channel_by_contents());
    assign_serial_by_contents();
    assign_values();
    TRY(check_series());
    return describe_channels(table_, facts_, layout_);
  }

 private:
  // Gives the role to the first free column that `fits`, unless some column has it.
  template <class Fits>
  bool give(Role role, Fits fits) {
    if (layout_.has(role)) return false;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (layout_.columns[i].role != Role::left_out || !fits(i)) continue;
      layout_.columns[i].role = role;
      return true;
    }
    return false;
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
    if (layout_.has(Role::channel) || layout_.has(Role::value) || std::ranges::any_of(table_.names, is_value)) {
      TRY(give_by_name(Role::unit, {"unit", "units"}));
      TRY(give_by_name(Role::interval, {"interval"}));
    }
    return ok;
  }

  Status assign_as_told() {
    for (const auto& [role, name] : options_.named_columns) {
      const std::string flag = options_.spelt(std::string(role_name(role)) + "_column");
      const auto column = find_column(table_.names, name);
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

  Status assign_told_time_parts() {
    using enum Role;
    std::vector<Role> parts{year, month, day, hour, minute, second, milliseconds};
    const ColumnContents& first = contents_[told_times_[0]];
    if (first.bare_dates > first.numbers) {
      const bool hours = named_one_of(table_.names[told_times_[1]], {"hour", "hh", "hr"}) || told_times_.size() > 3 ||
                         (contents_[told_times_[1]].short_numbers > contents_[told_times_[1]].clocks);
      parts = hours ? std::vector{time, hour, minute, second, milliseconds} : std::vector{time, clock, milliseconds};
    } else if (told_times_.size() == 2) {
      parts = {};
    }
    if (told_times_.size() > parts.size()) {
      return error(Errc::invalid, "several of {} must be a date and the time of day, or a year, month, day and so on",
                   options_.spelt("time_column"));
    }
    for (std::size_t i = 0; i < told_times_.size(); ++i) layout_.columns[told_times_[i]].role = parts[i];
    return ok;
  }

  Status assign_time_parts() {
    const ColumnContents& time = contents_[table_.time_column];
    const bool in_parts = year_column(table_.names) == table_.time_column;
    if (!in_parts && time.bare_dates * 2 <= time.texts + time.numbers) return ok;
    const std::vector<Role> named = time_parts_named(table_.names);
    const auto give_named = [&](Role role) { return give(role, [&](std::size_t i) { return named[i] == role; }); };
    if (in_parts) {
      layout_.columns[table_.time_column].role = Role::year;
      if (std::ranges::count(named, Role::month) == 0 || !give_named(Role::day)) give_named(Role::day_of_year);
      if (layout_.has(Role::day)) give_named(Role::month);
    }
    // A column that is named as a time is one, even if its cells are then rejected: it must not become a channel.
    const auto named_clock = [&](std::size_t i) { return named_one_of(table_.names[i], {"time", "zeit", "uhrzeit"}); };
    if (give(Role::clock, [&](std::size_t i) { return contents_[i].clocks * 2 > contents_[i].texts; }) ||
        give_named(Role::clock) || give(Role::clock, named_clock)) {
      assign_fraction();
    } else if (give_named(Role::hour) && give_named(Role::minute)) {
      give_named(Role::second);
    }
    return ok;
  }

  void assign_fraction() {
    const auto follows_clock = [&](std::size_t i) { return i > 0 && layout_.columns[i - 1].role == Role::clock; };
    give(Role::milliseconds, [&](std::size_t i) {
      return follows_clock(i) && named_one_of(table_.names[i], {"ms", "msec", "millis", "milliseconds"});
    });
    give(Role::fraction, [&](std::size_t i) {
      return follows_clock(i) && lower_case(table_.names[i]).find("fract") != std::string::npos;
    });
  }

  void assign_half_day() {
    give(Role::half_day, [&](std::size_t i) {
      return i > 0 && tells_time(layout_.columns[i - 1].role) && contents_[i].half_days * 2 > contents_[i].texts;
    });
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
          !check_sensor_name("serial", cells.first_cell))
        continue;
      layout_.columns[i].role = Role::left_out;
      spent_column_ = i;
      if (options_.serial.empty()) layout_.options.serial = cells.first_cell;
    }
    give(Role::serial, [&](std::size_t i) {
      const std::string& name = table_.names[i];
      return options_.serial.empty() &&
             (named_one_of(name, {"sensorid", "deviceid", "loggerid", "stationid", "stationsid", "siteid", "siteno"}) ||
              (contents_[i].is_text() && named_one_of(name, {"sensor", "device", "logger", "station", "sn"})));
    });
    if (!layout_.has(Role::serial) && options_.serial.empty() && !facts_.serial.empty()) {
      layout_.options.serial = facts_.serial;
      layout_.notices.push_back(fmt::format("the serial is {}, as the file says", in_quotes(facts_.serial)));
    }
  }

  void assign_values() {
    const bool value_named = layout_.has(Role::value);
    const auto free = std::ranges::count(layout_.columns, Role::left_out, &Column::role);
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      Column& column = layout_.columns[i];
      if (column.role != Role::left_out || i == spent_column_) continue;
      const bool unused = contents_[i].numbers + contents_[i].texts == 0;
      if (column.name.empty() && unused) continue;
      const bool leads_with_count =
          i == 0 && free > 1 && contents_[i].counts_up && contents_[i].numbers >= 3 && !is_value(column.name);
      const bool counts_rows = leads_with_count || column.name == "#" || (column.name.empty() && i == 0) ||
                               named_one_of(column.name, {"record", "recordnumber", "recno", "row", "rownumber",
                                                          "index", "id", "entryid", "nr", "unnamed0", "scan"}) ||
                               column.name == "No." || column.name == "No";
      const bool is_text = contents_[i].is_text() && free > 1 && !named_one_of(column.name, {"value"});
      if (column.name.empty()) column.name = fmt::format("column{}", i + 1);
      if (value_named || counts_rows || is_text) {
        const char* reason = value_named ? "is not the value" : counts_rows ? "numbers the rows" : "holds text";
        layout_.notices.push_back(
            fmt::format("column {}, {}, {} and is left out", i + 1, in_quotes(column.name), reason));
      } else {
        column.role = Role::value;
      }
    }
  }

  Status check_series() {
    const auto values = std::ranges::count(layout_.columns, Role::value, &Column::role);
    if (table_.header.empty() && options_.named_columns.empty() &&
        (layout_.columns[0].role != Role::time || layout_.has(Role::left_out))) {
      const auto is_text = [](const ColumnContents& contents) {
        return contents.texts > contents.clocks + contents.half_days;
      };
      if (table_.time_column > 0 || std::any_of(contents_.begin() + 1, contents_.end(), is_text)) {
        return error(Errc::invalid,
                     "the table at line {} has no header: add one, such as serial,channel,time,value,flags, or number "
                     "the columns with {}, {} and their like",
                     table_.first_line, options_.spelt("time_column"), options_.spelt("serial_column"));
      }
    }
    if (values == 0)
      return error(Errc::invalid, "no column holds values, under the header {}", in_quotes(table_.header));
    if (values > 1 && layout_.has(Role::channel)) {
      return error(
          Errc::invalid,
          "the file has a channel column and {} columns of numbers: name one of them \"value\", or choose it with {}",
          values, options_.spelt("value_column"));
    }
    if (!layout_.has(Role::serial) && options_.serial.empty()) {
      return error(Errc::invalid,
                   "the file does not plainly state a serial: name the sensor with {}, or its column with {}",
                   options_.spelt("serial"), options_.spelt("serial_column"));
    }
    note_overruled(Role::serial, "serial", !options_.serial.empty());
    note_overruled(Role::channel, "channel", !options_.channel.empty());
    note_overruled(Role::unit, "unit", !options_.unit.empty());
    note_overruled(Role::interval, "interval", options_.interval != 0);
    return ok;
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
};

}  // namespace

Status assign_roles(const FoundTable& table, const PreambleFacts& facts, Layout& layout) {
  return Assigner(table, facts, layout).run();
}

}  // namespace dendro
