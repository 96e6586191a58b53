#include "formats/input/table/time_roles.h"

#include <algorithm>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/time_columns.h"

namespace dendro {
namespace {

class TimeAssigner {
 public:
  TimeAssigner(const FoundTable& table, const std::vector<ColumnContents>& contents, Layout& layout)
      : table_(table), contents_(contents), layout_(layout), named_(time_parts_named(table.names)) {}

  Status run(const std::vector<std::size_t>& told) {
    if (told.size() > 1) {
      TRY(assign_as_told(told));
    } else {
      assign_by_name();
    }
    give(Role::half_day, [&](std::size_t i) {
      return i > 0 && tells_time(layout_.columns[i - 1].role) && contents_[i].half_days * 2 > contents_[i].texts;
    });
    give(Role::offset, [&](std::size_t i) { return holds_offsets(i); });
    return ok;
  }

 private:
  template <class Fits>
  bool give(Role role, Fits fits) {
    return give_role(layout_, role, fits);
  }

  bool holds_clocks(std::size_t i) const { return contents_[i].clocks * 2 > contents_[i].texts; }
  // A column that is named for the zone may tell where the logger is, while the times are in UTC.
  bool holds_offsets(std::size_t i) const {
    const std::string& cell = contents_[i].first_cell;
    const auto date = any_date(contents_[table_.time_column].first_cell);
    std::int32_t offset = 0;
    const bool is_local =
        date && !date->clock.offset && lower_case(table_.names[table_.time_column]).find("utc") == std::string::npos;
    return is_local && contents_[i].is_text() &&
           named_one_of(table_.names[i], {"offset", "timeoffset", "utcoffset", "gmtoffset", "timezone", "tz"}) &&
           !cell.empty() && parse_offset(cell.data(), cell.data() + cell.size(), offset) == cell.data() + cell.size();
  }
  // As 955 is for 9:55.
  bool holds_packed_clocks(std::size_t i) const {
    return contents_[i].is_whole() && contents_[i].largest >= 100 && contents_[i].largest <= 2400;
  }

  std::vector<Role> parts_of_date(const std::vector<std::size_t>& told) const {
    using enum Role;
    const ColumnContents& first = contents_[told[0]];
    if (first.bare_dates > first.numbers) return {time};
    const bool has_month = told.size() > 2 && named_[told[1]] != day_of_year && contents_[told[1]].largest <= 12 &&
                           contents_[told[2]].largest <= 31 && contents_[told[2]].first_cell != "0" &&
                           !holds_clocks(told[2]);
    if (has_month) return {year, month, day};
    const bool may_be_month = told.size() == 2 && named_[told[1]] != day_of_year && contents_[told[1]].largest <= 12;
    return may_be_month || !first.is_whole() ? std::vector<Role>() : std::vector{year, day_of_year};
  }

  Status assign_as_told(const std::vector<std::size_t>& told) {
    using enum Role;
    std::vector<Role> parts = parts_of_date(told);
    if (!parts.empty() && told.size() > parts.size()) {
      const std::size_t next = told[parts.size()];
      const bool is_packed =
          holds_packed_clocks(next) || named_[next] == clock || contents_[next].first_cell.size() >= 4;
      const bool is_hours = named_[next] == hour || (!is_packed && !holds_clocks(next));
      const bool has_seconds = is_packed && contents_[next].largest <= 2400;
      for (const Role part : is_hours      ? std::vector{hour, minute, second}
                             : has_seconds ? std::vector{clock, second}
                                           : std::vector{clock})
        parts.push_back(part);
      parts.push_back(milliseconds);
    }
    if (told.size() > parts.size()) {
      return error(
          Errc::invalid,
          "several of {} must be a date, or a year with its day or with a month and a day, and then the time of day",
          layout_.options.spelt("time_column"));
    }
    for (std::size_t i = 0; i < told.size(); ++i) layout_.columns[told[i]].role = parts[i];
    return ok;
  }

  void assign_by_name() {
    const ColumnContents& time = contents_[table_.time_column];
    const bool in_parts = year_column(table_.names) == table_.time_column;
    if (!in_parts && time.bare_dates * 2 <= time.texts + time.numbers) return;
    const auto give_named = [&](Role role) { return give(role, [&](std::size_t i) { return named_[i] == role; }); };
    if (in_parts) {
      layout_.columns[table_.time_column].role = Role::year;
      if (std::ranges::count(named_, Role::month) == 0 || !give_named(Role::day)) give_named(Role::day_of_year);
      if (layout_.has(Role::day)) give_named(Role::month);
    }
    // A column that is named as a time is one, even if its cells are then rejected: it must not become a channel.
    const auto named_clock = [&](std::size_t i) { return named_one_of(table_.names[i], {"time", "zeit", "uhrzeit"}); };
    if (give(Role::clock, [&](std::size_t i) { return holds_clocks(i); }) || give_named(Role::clock) ||
        give(Role::clock, named_clock)) {
      assign_fraction();
    } else if (give_named(Role::hour)) {
      if (give_named(Role::minute)) give_named(Role::second);
    } else if (in_parts) {
      give(Role::clock, [&](std::size_t i) { return tells_rows_of_a_day_apart(i); });
    }
  }

  bool tells_rows_of_a_day_apart(std::size_t i) const {
    if (i == 0 || !tells_time(layout_.columns[i - 1].role) || !holds_packed_clocks(i)) return false;
    const ColumnContents& day = contents_[i - 1];
    return contents_[i].only_counts() && (day.rises + day.falls + 1) * 2 <= day.numbers;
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

  const FoundTable& table_;
  const std::vector<ColumnContents>& contents_;
  Layout& layout_;
  std::vector<Role> named_;
};

// Of "08:30", of "08:00-09:00" its start, and of "H08", "8h" or "8" that hour.
std::optional<Nanos> time_of_day_named(std::string_view name, bool& is_clock) {
  const std::string_view first = trimmed(name.substr(0, std::min(name.find('-'), name.find("\u2013"))));
  if (const auto clock = whole_clock(first); clock && !clock->offset) {
    is_clock = true;
    return clock->since_midnight;
  }
  std::vector<std::string> words = words_of(first);
  std::erase_if(words, [](const std::string& word) { return named_one_of(word, {"h", "hr", "hour", "he", "uhr"}); });
  const auto hour = words.size() == 1 ? parse_unsigned(words[0]) : std::nullopt;
  return hour && *hour <= 24 ? std::optional(static_cast<Nanos>(*hour) * nanos_per_hour) : std::nullopt;
}

}  // namespace

Status assign_time_roles(const FoundTable& table, const std::vector<ColumnContents>& contents,
                         const std::vector<std::size_t>& told, Layout& layout) {
  return layout.is_untimed ? ok : TimeAssigner(table, contents, layout).run(told);
}

void assign_times_of_day(const FoundTable& table, const std::vector<ColumnContents>& contents, Layout& layout) {
  const ColumnContents& time = contents[table.time_column];
  const bool is_date = layout.has(Role::year) || time.bare_dates * 2 > time.texts + time.numbers;
  if (!is_date || layout.has(Role::clock) || layout.has(Role::hour) || layout.syntax != Syntax::table) return;
  bool are_clocks = false;
  std::vector<std::pair<Column*, Nanos>> found;
  for (Column& column : layout.columns) {
    const auto named = column.role == Role::value ? time_of_day_named(column.name, are_clocks) : std::nullopt;
    if (named) found.emplace_back(&column, *named);
  }
  // Bare numbers may be those of channels, unless they are all the hours of a day.
  if (found.size() < (are_clocks ? 2 : 24)) return;
  if (found.back().second == 0) found.back().second = nanos_per_day;
  for (const auto& [column, since_midnight] : found) column->time_of_day = since_midnight;
  layout.notices.emplace_back("each row is a day, and its columns are the times of one series");
}

}  // namespace dendro
