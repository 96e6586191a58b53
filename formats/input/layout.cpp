// Tells the syntaxes apart, and settles the notation of times and numbers.
#include "formats/input/layout.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/decoder.h"
#include "formats/input/json/records.h"
#include "formats/input/json/rows.h"
#include "formats/input/lines/scanner.h"
#include "formats/input/record_layout.h"
#include "formats/input/row_time.h"
#include "formats/input/table/columns.h"
#include "formats/input/table/table.h"

namespace dendro {
namespace {

constexpr std::size_t enough_rows = 200;

std::optional<std::size_t> column_of(const Layout& layout, Role role) {
  const auto found = std::ranges::find(layout.columns, role, &Column::role);
  if (found == layout.columns.end()) return std::nullopt;
  return found - layout.columns.begin();
}

// What the first rows' times look like.
struct TimeForms {
  std::size_t with_offset = 0;
  std::size_t local = 0;
  std::size_t unordered = 0;  // Dates that need a DateOrder.
  std::size_t numbers = 0;
  std::map<Nanos, std::size_t> plausible_in;  // By unit.
  std::string local_example;
  std::string number_example;
};

// Ten digits may also be seconds since 1970, but those that look like a date lie after 2030.
bool has_compact_dates(const FoundTable& table, const Layout& layout) {
  if (layout.options.epoch_unit != 0 || layout.has(Role::year)) return false;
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
  const auto clock_column = column_of(layout, Role::clock);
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
      if (!whole_date(cell, DateOrder::unknown)) ++forms.unordered;
    } else if (const auto unit = plausible_epoch_unit(cell); unit || is_number(cell)) {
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

Status settle_zone(const TimeForms& forms, const std::optional<Zone>& stated, Layout& layout) {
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
  if (options.zone || forms.local <= forms.with_offset || forms.local <= forms.numbers) return ok;
  return error(Errc::invalid, "times such as {} state no zone: give it with {}, as UTC, Europe/Berlin or +01:00",
               in_quotes(forms.local_example), options.spelt("timezone"));
}

Status settle_epoch_unit(const TimeForms& forms, Layout& layout) {
  if (layout.options.epoch_unit != 0 || forms.numbers == 0) return ok;
  if (forms.plausible_in.empty()) {
    if (forms.numbers <= forms.local + forms.with_offset) return ok;
    return error(Errc::invalid,
                 "the time {} is no date from 1980 to 2099 in any unit: if it counts from 1970, give its unit with {}",
                 in_quotes(forms.number_example), layout.options.spelt("time_unit"));
  }
  const Nanos unit =
      std::ranges::max_element(forms.plausible_in, {}, [](const auto& entry) { return entry.second; })->first;
  layout.options.epoch_unit = unit;
  layout.epoch_unit_inferred = true;
  layout.notices.push_back(
      fmt::format("times are read as {} since 1970", std::ranges::find(epoch_units, unit, &TimeUnit::length)->name));
  return ok;
}

// The order in a name such as "Date (MM/DD/YYYY)".
DateOrder order_in(std::string_view name) {
  const std::string lower = lower_case(name);
  const std::size_t day = lower.find("dd");
  const std::size_t month = lower.find("mm");
  const std::size_t year = lower.find("yy");
  if (std::max({day, month, year}) == std::string::npos) return DateOrder::unknown;
  if (year < month && month < day) return DateOrder::ymd;
  if (year < month || year < day) return DateOrder::unknown;
  return day < month ? DateOrder::dmy : DateOrder::mdy;
}

// The order under which the most dates exist, if no other that reads them differently does as well.
Status settle_date_order(const FoundTable& table, const TimeForms& forms, Layout& layout) {
  ReadOptions& options = layout.options;
  if (options.date_order == DateOrder::unknown) {
    const Column& column = layout.columns[table.time_column];
    options.date_order = order_in(column.name + ' ' + column.unit);
  }
  if (options.date_order != DateOrder::unknown || forms.unordered * 2 <= forms.local + forms.with_offset) return ok;
  struct Candidate {
    DateOrder order;
    std::string_view name;
    std::size_t valid = 0;
  };
  std::array<Candidate, 3> candidates{{{DateOrder::dmy, "dmy"}, {DateOrder::mdy, "mdy"}, {DateOrder::ymd, "ymd"}}};
  std::string example;
  table.sample([&](Cells cells) {
    const std::string_view cell = cells[table.time_column];
    for (Candidate& candidate : candidates) {
      const auto date = whole_date(cell, candidate.order);
      // Only a two-digit year can be ruled out by lying ahead: swapping day and month moves a date too little.
      if (!date || date->day > day_of(options.now) + 366) continue;
      ++candidate.valid;
      if (example.empty()) example = cell;
    }
    return true;
  });
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::valid);
  if (candidates[0].valid == candidates[1].valid) {
    return error(Errc::invalid, "dates such as {} can be read as {} or as {}: say which with {}",
                 in_quotes(example.empty() ? forms.local_example : example), candidates[0].name, candidates[1].name,
                 options.spelt("date_order"));
  }
  options.date_order = candidates[0].order;
  layout.notices.push_back(fmt::format("dates are read as {}, the only order that fits them", candidates[0].name));
  return ok;
}

// "1,250" may be a thousand and a quarter. "0,250", "1,25" and "1250,000" may not.
bool could_group_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_not_of("+-");
  return number.size() - mark == 4 && mark - first >= 1 && mark - first <= 3 && number[first] != '0';
}

Status settle_decimal_mark(const FoundTable& table, Layout& layout) {
  ReadOptions& options = layout.options;
  if (options.decimal_mark != 0) return ok;
  struct Evidence {
    std::size_t certain = 0;
    std::string doubtful;
  };
  Evidence point;
  Evidence comma;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t mark = cells[i].find_last_of(".,");
      if (layout.columns[i].role != Role::value || mark == std::string_view::npos) continue;
      if (!formatted_value(cells[i], cells[i][mark]) && !whole_value(cells[i], cells[i][mark])) continue;
      Evidence& evidence = cells[i][mark] == '.' ? point : comma;
      if (!could_group_thousands(cells[i], mark)) {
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
  if (comma.certain == point.certain && !comma.doubtful.empty()) {
    if (table.separator != ';' || !point.doubtful.empty()) {
      return error(Errc::invalid,
                   "the comma in {} may be a decimal mark or may group thousands: say which mark is decimal with {}",
                   in_quotes(comma.doubtful), options.spelt("decimal_mark"));
    }
    is_comma = true;
  }
  options.decimal_mark = is_comma ? ',' : '.';
  if (is_comma) layout.notices.emplace_back("numbers are read with a decimal comma");
  return ok;
}

bool is_newest_first(const FoundTable& table, const Layout& layout) {
  RowTime time(layout);
  std::optional<Nanos> before;
  int trend = 0;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    time.begin_row();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Role role = layout.columns[i].role;
      if (tells_time(role) && !time.read(role, cells[i])) return ++rows < enough_rows;
    }
    if (Zone::Instants instants; !time.resolve(instants)) return ++rows < enough_rows;
    if (before && time.local() != *before) trend += time.local() > *before ? 1 : -1;
    before = time.local();
    return ++rows < enough_rows;
  });
  return trend < 0;
}

Status settle_times(const FoundTable& table, const std::optional<Zone>& stated_zone, Layout& layout) {
  layout.compact_dates = has_compact_dates(table, layout);
  if (layout.compact_dates) layout.notices.emplace_back("times are read as digits from the year on, as in 20240115");
  const TimeForms forms = sample_times(table, layout);
  TRY(settle_zone(forms, stated_zone, layout));
  TRY(settle_epoch_unit(forms, layout));
  TRY(settle_date_order(table, forms, layout));
  if (layout.options.span_has_dates && layout.options.zone) layout.notices.push_back(layout.options.explain_span());
  layout.newest_first = forms.local > 0 && is_newest_first(table, layout);
  return ok;
}

Status learn_table(std::string_view head, Layout& layout) {
  TRY_ASSIGN(const FoundTable table, find_table(head, layout.options));
  const std::string_view lead(head.begin(), table.rows.begin());
  if (const std::size_t bad = find_invalid_utf8(lead); bad != std::string_view::npos) {
    return error(Errc::invalid, "line {} is not UTF-8 text: name the file's encoding, such as latin1, with {}",
                 1 + std::ranges::count(lead.substr(0, bad), '\n'), layout.options.spelt("encoding"));
  }
  layout.separator = table.separator;
  layout.header = table.header;
  layout.lead += lead;
  layout.table_line = table.first_line;
  layout.notices = table.notices;
  const PreambleFacts facts = read_preamble(table);
  TRY(assign_roles(table, facts, layout));
  TRY(settle_times(table, facts.zone, layout));
  return settle_decimal_mark(table, layout);
}

Status learn_json(std::string_view head, Layout& layout) {
  const ReadOptions& options = layout.options;
  const JsonSample sample = sample_json(head, options);
  if (sample.records > 0 && sample.time_key.empty()) {
    return error(Errc::invalid, "no JSON record is a well-formed object with a \"time\": name another key with {}",
                 options.spelt("time_column"));
  }
  if (sample.records > 0 && !sample.has_serial && options.serial.empty()) {
    return error(Errc::invalid, "no JSON record has a \"serial\": name the sensor with {}, or the key with {}",
                 options.spelt("serial"), options.spelt("serial_column"));
  }
  layout.columns = {{Role::time, sample.time_key}, {Role::channel}, {Role::value}};
  return settle_times({.separator = '\0', .names = {sample.time_key}, .rows = sample.times}, std::nullopt, layout);
}

}  // namespace

bool Layout::has(Role role) const { return column_of(*this, role).has_value(); }

Result<Layout> detect_layout(std::string_view head, ReadOptions options, bool known_to_be_json) {
  if (head.starts_with("PK\x03\x04") || head.starts_with("\xd0\xcf\x11\xe0")) {
    return error(Errc::invalid, "the input is a zip archive or a workbook: unpack it, or save it as CSV");
  }
  if (!options.live && head.substr(0, 64).find('\0') != std::string_view::npos) {
    return error(Errc::invalid, "the input is not UTF-8 text: name its encoding, such as utf-16, with {}",
                 options.spelt("encoding"));
  }
  Layout layout{.options = std::move(options),
                .lead = std::string(head.starts_with(byte_order_mark) ? byte_order_mark : "")};
  head.remove_prefix(layout.lead.size());
  if (layout.options.records) {
    if (known_to_be_json || is_json_lines(head)) layout.syntax = Syntax::json;
    if (layout.syntax == Syntax::table) TRY(learn_record_header(head, layout));
    return layout;
  }
  if (!layout.options.live && (known_to_be_json || is_json_lines(head))) {
    layout.syntax = Syntax::json;
    TRY(learn_json(head, layout));
  } else if (layout.options.live || is_line_protocol(head)) {
    layout.syntax = Syntax::line_protocol;
    layout.columns = {{Role::channel}, {Role::value}};
  } else {
    TRY(learn_table(head, layout));
  }
  if (layout.syntax != Syntax::table) layout.options.decimal_mark = '.';
  return layout;
}

}  // namespace dendro
