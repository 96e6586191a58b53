#include "formats/input/notation.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/counted_times.h"
#include "formats/input/row_time.h"

namespace dendro {
namespace {

constexpr std::size_t enough_rows = 200;

// What the first rows' times look like.
struct TimeForms {
  std::size_t with_offset = 0;
  std::size_t local = 0;
  std::size_t numbers = 0;
  std::map<Nanos, std::size_t> plausible_in;  // By unit.
  std::string local_example;
  std::string number_example;
};

// Ten digits may also be seconds since 1970, but those that look like a date lie after 2030.
bool has_compact_dates(const FoundTable& table, const Layout& layout) {
  if (layout.options.epoch_unit != 0 || layout.options.start || layout.has(Role::year)) return false;
  std::size_t rows = 0;
  std::size_t compact = 0;
  table.sample([&](Cells cells) {
    compact += is_compact_date(cells[table.time_column]) ? 1 : 0;
    return ++rows < enough_rows;
  });
  return compact * 4 > rows * 3;
}

TimeForms sample_times(const FoundTable& table, const Layout& layout) {
  TimeForms forms;
  const auto clock_column = layout.column_of(Role::clock);
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    const std::string_view cell = cells[table.time_column];
    if (layout.compact_dates || layout.has(Role::year)) {
      const bool has_offset = cell.ends_with('Z') || cell.find_first_of("+-") != std::string_view::npos;
      ++(has_offset ? forms.with_offset : forms.local);
      forms.local_example = cell;
    } else if (const auto date = any_date(cell)) {
      const auto clock = clock_column ? whole_clock(cells[*clock_column]) : date->clock;
      if (clock && clock->offset) {
        ++forms.with_offset;
      } else if (forms.local++ == 0) {
        forms.local_example = cell;
      }
    } else if (const auto unit = plausible_epoch_unit(cell); unit || is_number(cell) || whole_clock(cell)) {
      if (forms.numbers++ == 0) forms.number_example = cell;
      if (unit) ++forms.plausible_in[unit->length];
    }
    return ++rows < enough_rows;
  });
  return forms;
}

// The zone in a name such as "Time_UTC" or "Date Time, GMT-08:00".
std::optional<Zone> zone_in(const std::string& name) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  std::string lower = lower_case(name);
  std::erase(lower, ' ');
  const std::size_t at = std::min(lower.find("utc"), lower.find("gmt"));
  if (at == std::string::npos) return std::nullopt;
  std::int32_t offset = 0;
  const char* end = parse_offset(&lower[at], lower.data() + lower.size(), offset);
  // "UTC+5.5" states some zone, but not the one that was read.
  if (end == nullptr || (*end == '.' && is_digit(end[1])) || is_digit(*end)) return std::nullopt;
  const std::string_view stated(&lower[at + 3], end);
  if (stated.empty() && (static_cast<unsigned char>(*end) >= 0x80 || (is_letter(*end) && names_time(end) == 0))) {
    return std::nullopt;
  }
  return Zone::named(stated.empty() ? "UTC" : stated);
}

void settle_zone(const TimeForms& forms, const std::optional<Zone>& stated, Layout& layout) {
  ReadOptions& options = layout.options;
  for (const Column& column : layout.columns) {
    if (options.zone || !tells_time(column.role)) continue;
    options.zone = zone_in(column.name + ' ' + column.unit);
    if (options.zone && forms.local > 0) {
      layout.notices.push_back(fmt::format("times are read in {}, as the header says", options.zone->name()));
    }
  }
  if (!options.zone && stated) {
    options.zone = stated;
    if (forms.local > 0)
      layout.notices.push_back(fmt::format("times are read in {}, as the file says", stated->name()));
  }
  if (!options.zone && options.earlier) options.zone = options.earlier->zone;
  if (options.zone || forms.local <= forms.with_offset || forms.local <= forms.numbers) return;
  layout.ask("timezone", "ZONE",
             fmt::format("times such as {} state no zone: give it with {}, as UTC, Europe/Berlin or +01:00",
                         in_quotes(forms.local_example), options.spelt("timezone")));
  options.zone = Zone::named("UTC");  // To find what else is open.
}

// The order in a name such as "Date (MM/DD/YYYY)". It does not count if the date has other marks, as some program has
// then written it anew.
DateOrder order_in(std::string_view name, std::string_view date) {
  const std::string lower = lower_case(name);
  const std::size_t day = lower.find("dd");
  const std::size_t month = lower.find("mm");
  const std::size_t year = lower.find("yy");
  if (std::max({day, month, year}) == std::string::npos) return DateOrder::unknown;
  const char mark = lower[std::max(day, month) - 1];
  if (std::string_view("/.-").find(mark) != std::string_view::npos &&
      date.substr(0, 6).find(mark) == std::string_view::npos)
    return DateOrder::unknown;
  if (year < month && month < day) return DateOrder::ymd;
  if (year < month || year < day) return DateOrder::unknown;
  return day < month ? DateOrder::dmy : DateOrder::mdy;
}

// "1,250" may be a thousand and a quarter. "0,250", "1,25" and "1250,000" may not.
bool could_group_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_not_of("+-");
  return number.size() - mark == 4 && mark - first >= 1 && mark - first <= 3 && number[first] != '0';
}

// The first rows' times as they are written, whatever their zone.
std::vector<Nanos> written_times(const FoundTable& table, const Layout& layout) {
  RowTime time(layout);
  std::vector<Nanos> times;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    time.begin_row();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Role role = layout.columns[i].role;
      if (tells_time(role) && !time.read(role, cells[i])) return ++rows < enough_rows;
    }
    if (Zone::Instants instants; time.resolve(instants)) times.push_back(time.local());
    return ++rows < enough_rows;
  });
  return times;
}

bool falls(const std::vector<Nanos>& times) {
  int trend = 0;
  for (std::size_t i = 1; i < times.size(); ++i)
    trend += times[i] > times[i - 1] ? 1 : times[i] < times[i - 1] ? -1 : 0;
  return trend < 0;
}

void settle_epoch_unit(const TimeForms& forms, Layout& layout) {
  if (layout.options.epoch_unit != 0 || forms.plausible_in.empty()) return;
  const Nanos unit =
      std::ranges::max_element(forms.plausible_in, {}, [](const auto& entry) { return entry.second; })->first;
  layout.options.epoch_unit = unit;
  layout.epoch_unit_inferred = true;
}

// As after a logger's clock has lost its battery.
void check_against_start(const std::vector<Nanos>& times, const PreambleFacts& facts, Layout& layout) {
  const ReadOptions& options = layout.options;
  if (times.empty() || !facts.start || options.start || options.shift != 0) return;
  const Nanos last = *std::ranges::max_element(times);
  if (last >= facts.start->earliest - 2 * nanos_per_day) return;
  layout.ask("shift", "DURATION",
             fmt::format("the file says that it starts at {}, but its rows are of {}: if the logger's clock was wrong, "
                         "give {}, and if they are right, give their first time with {}",
                         in_quotes(facts.start->text), date_text(day_of(last)), options.spelt("shift"),
                         options.spelt("start")));
}

struct OrderCandidate {
  DateOrder order;
  std::string_view name;
  std::size_t valid = 0;
};

}  // namespace

// It is the order under which the most dates exist, if no other does as well.
void settle_date_order(const FoundTable& table, std::span<const std::size_t> columns, Layout& layout) {
  ReadOptions& options = layout.options;
  table.sample([&](Cells cells) {
    for (const std::size_t i : columns) {
      if (options.date_order == DateOrder::unknown)
        options.date_order = order_in(layout.columns[i].name + ' ' + layout.columns[i].unit, cells[i]);
    }
    return false;
  });
  if (options.date_order != DateOrder::unknown) return;
  std::array<OrderCandidate, 3> candidates{{{DateOrder::dmy, "dmy"}, {DateOrder::mdy, "mdy"}, {DateOrder::ymd, "ymd"}}};
  std::string example;
  std::size_t unordered = 0;
  std::size_t others = 0;
  table.sample([&](Cells cells) {
    for (const std::size_t i : columns) {
      if (whole_date(cells[i], DateOrder::unknown)) {
        others += cells[i].size() > 4 && is_digit(cells[i][2]) ? 1 : 0;  // Not 09.09.2024, which may be in any order.
      } else if (any_date(cells[i]) && unordered++ == 0) {
        example = cells[i];
      }
      for (OrderCandidate& candidate : candidates) {
        const auto date = whole_date(cells[i], candidate.order);
        // Only a two-digit year can be ruled out by lying ahead: swapping day and month moves a date too little.
        candidate.valid += date && (options.records || date->day <= day_of(options.now) + 366) ? 1 : 0;
      }
    }
    return unordered > 0 || others < enough_rows;
  });
  if (unordered == 0 || (unordered <= others && !options.records)) return;
  std::ranges::stable_sort(candidates, std::greater{}, &OrderCandidate::valid);
  if (candidates[0].valid > candidates[1].valid) {
    options.date_order = candidates[0].order;
    layout.notices.push_back(fmt::format("dates are read as {}, the only order that fits them", candidates[0].name));
  } else if (options.earlier && options.earlier->date_order != DateOrder::unknown) {
    options.date_order = options.earlier->date_order;
  } else {
    layout.ask("date_order", "ORDER",
               fmt::format("dates such as {} can be read as {} or as {}: say which with {}", in_quotes(example),
                           candidates[0].name, candidates[1].name, options.spelt("date_order")));
  }
}

void settle_decimal_mark(const FoundTable& table, Layout& layout) {
  ReadOptions& options = layout.options;
  if (options.decimal_mark != 0) return;
  struct Evidence {
    std::size_t certain = 0;
    std::string doubtful;
  };
  Evidence point;
  Evidence comma;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (layout.columns[i].role != Role::value) continue;
      const std::string_view cell = trimmed(cells[i].substr(0, cells[i].size() - unit_after_number(cells[i]).size()));
      const std::size_t mark = cell.find_last_of(".,");
      if (mark == std::string_view::npos || !cell_value(cell, cell[mark])) continue;
      Evidence& evidence = cell[mark] == '.' ? point : comma;
      if (!could_group_thousands(cell, mark)) {
        ++evidence.certain;
      } else if (evidence.doubtful.empty()) {
        evidence.doubtful = cells[i];
      }
    }
    // Between commas, a decimal comma needs quotes, and is too rare to search on for.
    return ++rows < enough_rows ||
           (point.certain == comma.certain && (table.separator != ',' || !comma.doubtful.empty()));
  });
  bool is_comma = comma.certain > point.certain;
  const char earlier = options.earlier ? options.earlier->decimal_mark : '\0';
  if (comma.certain == point.certain && !comma.doubtful.empty()) {
    is_comma = earlier == ',' || (table.separator == ';' && point.doubtful.empty());
    if (!is_comma) {
      layout.ask("decimal_mark", "MARK",
                 fmt::format("the comma in {} may be a decimal mark or may group thousands: say with {} whether the "
                             "decimal mark is a point or a comma",
                             in_quotes(comma.doubtful), options.spelt("decimal_mark")));
    }
  }
  options.decimal_mark = is_comma ? ',' : '.';
  options.groups_thousands = (comma.certain == 0) != (point.certain == 0);
  if (is_comma) layout.notices.emplace_back("numbers are read with a decimal comma");
}

Status settle_times(const FoundTable& table, const PreambleFacts& facts, Layout& layout) {
  if (layout.is_untimed) return ok;
  layout.compact_dates = has_compact_dates(table, layout);
  if (layout.compact_dates) layout.notices.emplace_back("times are read as digits from the year on, as in 20240115");
  TimeForms forms = sample_times(table, layout);
  if (layout.has(Role::offset)) forms.with_offset += std::exchange(forms.local, 0);
  settle_epoch_unit(forms, layout);
  if (forms.numbers > forms.local + forms.with_offset) {
    TRY(settle_origin(table, facts, layout));
    if (layout.origin && layout.origin->is_local) forms = {.local = 1, .local_example = forms.number_example};
  }
  if (layout.epoch_unit_inferred && !layout.origin) {
    const std::string_view unit = std::ranges::find(epoch_units, layout.options.epoch_unit, &TimeUnit::length)->name;
    layout.notices.push_back(fmt::format("times are read as {} since 1970", unit));
  }
  settle_zone(forms, facts.zone, layout);
  if (forms.local + forms.with_offset > 0) settle_date_order(table, std::span(&table.time_column, 1), layout);
  if (layout.options.span_has_dates && layout.options.zone) layout.notices.push_back(layout.options.explain_span());
  if (forms.local + forms.with_offset <= forms.numbers) return ok;
  const std::vector<Nanos> times = written_times(table, layout);
  layout.newest_first = falls(times);
  check_against_start(times, facts, layout);
  return ok;
}

}  // namespace dendro
