#include "http/formats/input/columns.h"

#include <algorithm>
#include <set>

#include "http/formats/input/cell_shapes.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::size_t enough_rows = 200;

// What the sampled cells of a column hold.
struct Contents {
  std::size_t numbers = 0;
  std::size_t clocks = 0;
  std::size_t bare_dates = 0;
  std::size_t texts = 0;  // Neither numbers nor missing, so clocks and dates too.

  bool is_text() const { return texts > numbers * 10; }
};

std::vector<Contents> sample_contents(const FoundTable& table, const Layout& layout) {
  std::vector<Contents> contents(table.names.size());
  std::vector<std::size_t> open(contents.size());
  for (std::size_t i = 0; i < open.size(); ++i) open[i] = i;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    for (const std::size_t i : open) {
      if (is_number(cells[i])) {
        ++contents[i].numbers;
      } else if (!layout.options.marks_missing(cells[i])) {
        const auto date = any_date(cells[i]);
        ++contents[i].texts;
        contents[i].clocks += whole_clock(cells[i]) ? 1 : 0;
        contents[i].bare_dates += date && !date->has_clock ? 1 : 0;
      }
    }
    // A column that has shown no number is read on: a probe may have been off, or out of order, at first.
    if (++rows % enough_rows == 0) {
      std::erase_if(open, [&](std::size_t i) {
        return layout.columns[i].role != Role::left_out || contents[i].numbers * 10 > contents[i].texts;
      });
    }
    return !open.empty();
  });
  return contents;
}

class Assigner {
 public:
  Assigner(const FoundTable& table, Layout& layout) : table_(table), layout_(layout), options_(layout.options) {}

  Status run() {
    for (const std::string& name : table_.names) layout_.columns.push_back({Role::left_out, name});
    layout_.columns[table_.time_column].role = Role::time;
    TRY(assign_by_name());
    contents_ = sample_contents(table_, layout_);
    assign_time_parts();
    assign_labels_by_contents();
    assign_values();
    TRY(check_series());
    return layout_.has(Role::channel) ? ok : name_channels();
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
    if (std::ranges::count_if(table_.names, fits) > 1) {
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
    const auto is_value = [](std::string_view name) { return named_one_of(name, {"value"}); };
    if (layout_.has(Role::channel) || std::ranges::any_of(table_.names, is_value)) {
      TRY(give_by_name(Role::unit, {"unit", "units"}));
      TRY(give_by_name(Role::interval, {"interval"}));
    }
    return ok;
  }

  void assign_time_parts() {
    const Contents& time = contents_[table_.time_column];
    if (time.bare_dates * 2 <= time.texts + time.numbers) return;
    if (!give(Role::clock, [&](std::size_t i) { return contents_[i].clocks * 2 > contents_[i].texts; })) return;
    const auto follows_clock = [&](std::size_t i) { return i > 0 && layout_.columns[i - 1].role == Role::clock; };
    give(Role::milliseconds, [&](std::size_t i) {
      return follows_clock(i) && named_one_of(table_.names[i], {"ms", "msec", "millis", "milliseconds"});
    });
    give(Role::fraction, [&](std::size_t i) {
      return follows_clock(i) && lower_case(table_.names[i]).find("fract") != std::string::npos;
    });
  }

  // These names mean a serial or a channel only where the user gave none, or the cells cannot be values.
  void assign_labels_by_contents() {
    give(Role::serial, [&](std::size_t i) {
      const std::string& name = table_.names[i];
      return options_.serial.empty() &&
             (named_one_of(name, {"sensorid", "deviceid", "loggerid", "stationid", "siteid", "siteno"}) ||
              (contents_[i].is_text() && named_one_of(name, {"sensor", "device", "logger", "station", "sn"})));
    });
  }

  void assign_values() {
    const bool value_named = layout_.has(Role::value);
    const auto free = std::ranges::count(layout_.columns, Role::left_out, &Column::role);
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      Column& column = layout_.columns[i];
      if (column.role != Role::left_out) continue;
      const bool unused = contents_[i].numbers + contents_[i].texts == 0;
      if (column.name.empty() && unused) continue;
      const bool counts_rows = column.name == "#" || (column.name.empty() && i == 0) ||
                               named_one_of(column.name, {"record", "row", "index", "id", "entryid", "nr", "unnamed0"});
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
    if (table_.header.empty() && (layout_.columns[0].role != Role::time || layout_.has(Role::left_out))) {
      const auto is_text = [](const Contents& contents) { return contents.texts > contents.clocks; };
      if (table_.time_column > 0 || std::any_of(contents_.begin() + 1, contents_.end(), is_text)) {
        return error(Errc::invalid,
                     "the table at line {} has no header: add one, such as serial,channel,time,value,flags",
                     table_.first_line);
      }
    }
    if (values == 0)
      return error(Errc::invalid, "no column holds values, under the header {}", in_quotes(table_.header));
    if (values > 1 && layout_.has(Role::channel)) {
      return error(Errc::invalid, "the file has a channel column and {} columns of numbers: name one of them \"value\"",
                   values);
    }
    if (values > 1 && !options_.channel.empty()) {
      return error(Errc::invalid, "{} names one channel, but the file has {} columns of values",
                   options_.spelt("channel"), values);
    }
    if (!layout_.has(Role::serial) && options_.serial.empty()) {
      return error(Errc::invalid, "the file has no serial column: name the sensor with {}", options_.spelt("serial"));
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

  Status name_channels() {
    if (!options_.channel.empty()) return ok;
    if (table_.header.empty()) layout_.notices.emplace_back("the table has no header, so channels are named by column");
    std::set<std::string> taken;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      Column& column = layout_.columns[i];
      if (column.role != Role::value) continue;
      std::ranges::replace_if(
          column.name, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
      std::erase(column.name, '\r');
      while (!taken.insert(column.name).second) {
        column.name += fmt::format(" (column {})", i + 1);
        layout_.notices.push_back(fmt::format("a repeated name becomes the channel {}", in_quotes(column.name)));
      }
      if (const Status checked = check_sensor_name("channel", column.name); !checked) {
        return error(Errc::invalid, "column {} of the header, {}: {}. Text in another encoding than UTF-8 needs {}",
                     i + 1, in_quotes(column.name), checked.error().message, options_.spelt("encoding"));
      }
    }
    return ok;
  }

  const FoundTable& table_;
  Layout& layout_;
  const ReadOptions& options_;
  std::vector<Contents> contents_;
};

}  // namespace

Status assign_roles(const FoundTable& table, Layout& layout) { return Assigner(table, layout).run(); }

}  // namespace dendro
