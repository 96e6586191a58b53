#include "formats/input/table/table.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/table/headings.h"
#include "formats/input/table/split.h"
#include "formats/input/table/units.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

struct Place {
  const SplitLine* header = nullptr;
  const SplitLine* first_data = nullptr;
  std::size_t time_column = 0;
};

std::optional<Place> place_by_name(const Split& split) {
  const auto named = find_named_time(split);
  return named ? std::optional(Place{named->first, nullptr, named->second}) : std::nullopt;
}

// The first data row of the commonest shape. A preamble may hold a date and a number too.
const SplitLine& first_data_row(const Split& split) {
  const auto shape = [](const SplitLine& line) { return std::pair(line.times.front(), line.cells.size()); };
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
  for (const SplitLine& line : split.lines) {
    if (line.is_data()) ++counts[shape(line)];
  }
  const auto count = [&](const SplitLine& line) { return line.is_data() ? counts[shape(line)] : 0; };
  return *std::ranges::max_element(split.lines, {}, count);
}

// Of the data's times, the one with the best name; a date before an epoch.
std::size_t time_column_under(const SplitLine& header, const SplitLine& data) {
  return *std::ranges::max_element(data.times, {}, [&](std::size_t column) {
    const auto date = any_date(data.cells[column]);
    return std::tuple(header.names_time_at(column) > 0, date && date->has_clock, header.names_time_at(column));
  });
}

Place place_by_structure(const Split& split) {
  const SplitLine& data = first_data_row(split);
  const auto could_be_header = [&](const SplitLine& line) {
    return line.times.empty() && line.filled >= std::min<std::size_t>(data.filled, 2) && line.numbers < line.filled &&
           std::ranges::none_of(line.cells, [](std::string_view cell) { return any_date(cell).has_value(); });
  };
  const auto names_a_time = [&](const SplitLine& line) {
    return could_be_header(line) && line.names_time_at(time_column_under(line, data)) > 0;
  };
  const auto is_as_wide = [&](const SplitLine& line) {
    return could_be_header(line) && line.filled + 1 >= data.filled;
  };
  // Far above the data, a row may be a preamble's, and must be surer to pass for the header.
  const auto fits_well = [&](const SplitLine& line) {
    const bool sure = line.filled >= data.filled && line.names_time_at(time_column_under(line, data)) == 2;
    return names_a_time(line) && is_as_wide(line) && (sure || &data - &line <= 8);
  };

  // The nearest row that names the time, or else the text just above the data. Of several such, the lower give units.
  const auto top = split.lines.rend();
  const auto above = top - (&data - split.lines.data());
  auto header = std::find_if(above, top, fits_well);
  const bool named = header != top;
  if (!named) {
    header = std::find_if(above, top, [](const SplitLine& line) { return line.times.empty(); });
    if (header == top || !(is_as_wide(*header) || names_a_time(*header))) return {nullptr, &data, data.times.front()};
  }
  for (auto higher = header + 1; higher != top && higher->number + 1 == header->number; header = higher++) {
    const bool alike = higher->cells.size() == header->cells.size() && higher->filled >= header->filled;
    if (!alike || !higher->is_text() || (named && !names_a_time(*higher))) break;
  }
  return {&*header, &data, time_column_under(*header, data)};
}

std::optional<Place> find_place(const Split& split, const ReadOptions& options) {
  const SplitLine* data = split.data_rows > 0 ? &first_data_row(split) : nullptr;
  if (options.header_line == 0) return data ? std::optional(Place{nullptr, data, data->times.front()}) : std::nullopt;
  if (options.header_line) {
    const SplitLine& header = split.lines.front();
    if (data != nullptr) return Place{&header, data, time_column_under(header, *data)};
    const auto named = place_by_name(split);
    const auto column = named && named->header == &header ? std::optional(named->time_column) : std::nullopt;
    if (split.told_column || column) return Place{&header, nullptr, split.told_column ? *split.told_column : *column};
    return std::nullopt;
  }
  if (split.told_header && (data == nullptr || data->times.front() == split.told_column)) {
    return Place{&split.lines[*split.told_header], data, *split.told_column};
  }
  return data != nullptr ? place_by_structure(split) : place_by_name(split);
}

// Between spaces, a time of day and its AM or PM are cells of their own, which the header may have no names for.
void name_split_clock(const SplitLine& data, FoundTable& table) {
  const std::size_t clock = table.time_column + 1;
  if (table.separator != ' ' || clock >= data.cells.size() || !whole_clock(data.cells[clock])) return;
  const std::size_t halves = clock + 1 < data.cells.size() && is_half_day(data.cells[clock + 1]) ? 1 : 0;
  const auto insert = [&](std::size_t column, const std::string& name) {
    table.names.insert(table.names.begin() + static_cast<std::ptrdiff_t>(column), name);
  };
  if (data.cells.size() == table.names.size() + 1 + halves) insert(clock, "time");
  if (halves > 0 && data.cells.size() == table.names.size() + 1) insert(clock + 1, "AM/PM");
}

bool is_unit_row(const std::vector<std::string>& cells) {
  const auto units = std::ranges::count_if(cells, [](std::string_view cell) { return !unit_in_cell(cell).empty(); });
  return units * 2 > std::ssize(cells) - std::ranges::count(cells, "");
}

bool has_repeats(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  return std::ranges::any_of(names, [&](std::string_view name) { return !name.empty() && !seen.insert(name).second; });
}

// A name that spans several columns stands only over the first of them.
void join_names(const std::vector<std::string>& upper, const std::vector<std::string>& lower, FoundTable& table) {
  const bool spans_columns = has_repeats(lower) && !has_repeats(upper);
  std::vector<std::string> names = lower;
  names.resize(table.names.size());
  std::string_view above;
  for (std::size_t i = 0; i < std::min(upper.size(), names.size()); ++i) {
    if (!upper[i].empty() || !spans_columns) above = upper[i];
    if (!above.empty()) names[i] = names[i].empty() ? std::string(above) : fmt::format("{} {}", above, names[i]);
  }
  table.names = std::move(names);
}

// Takes the row above the header if it is the upper half of the names, or their units. Returns the header's top.
const SplitLine* take_upper_row(const Split& split, const SplitLine* header, FoundTable& table) {
  if (header == split.lines.data() || split.separator == ' ') return header;
  const SplitLine& upper = header[-1];
  const bool is_aligned = upper.number + 1 == header->number && upper.cells.size() + 1 >= header->cells.size() &&
                          upper.cells.size() <= header->cells.size() + 1 && !upper.text.starts_with('#');
  // The sensors' serial numbers are no part of their channels' names.
  const auto has_serial = [](std::string_view cell) { return std::ranges::count_if(cell, is_digit) >= 5; };
  const bool is_needed = (has_repeats(header->cells) || (upper.filled >= 2 && upper.filled * 2 >= header->filled)) &&
                         std::ranges::count_if(upper.cells, has_serial) * 2 <
                             std::ssize(upper.cells) - std::ranges::count(upper.cells, "");
  if (!is_aligned || !is_needed || !upper.is_text() || !upper.cell(table.time_column).empty() || !upper.cell(0).empty())
    return header;
  if (is_unit_row(upper.cells)) {
    table.under_header.push_back(upper.cells);
  } else {
    join_names(upper.cells, header->cells, table);
  }
  return &upper;
}

// Rows of units, factors and the like, between the header and the data. One that may be a damaged row is none.
const SplitLine* skip_header_rows(const Split& split, const Place& place, FoundTable& table) {
  const SplitLine* last = place.header;
  const auto is_channel = [](std::string_view name) { return named_one_of(name, {"channel"}); };
  if (place.first_data == nullptr || std::ranges::any_of(last->cells, is_channel)) return last;
  const auto tells_of_columns = [&](const SplitLine& line) {
    const std::string_view time = line.cell(table.time_column);
    const auto is_word = [](std::string_view cell) { return !cell.empty() && !is_number(cell) && !whole_clock(cell); };
    if (line.is_text() && line.filled + 1 >= place.header->filled) return true;
    return !line.is_data() && (time.empty() || !is_digit(time[0])) && std::ranges::any_of(line.cells, is_word);
  };
  while (last + 1 < &split.lines.back() && tells_of_columns(last[1])) table.under_header.push_back((++last)->cells);
  if (last == place.header) return last;
  const SplitLine& first = place.header[1];
  if (has_repeats(table.names) && first.is_text() && first.cell(table.time_column).empty() &&
      !is_unit_row(first.cells)) {
    const std::vector<std::string> upper = table.names;
    join_names(upper, first.cells, table);
  }
  table.notices.push_back(
      last == &first ? fmt::format("line {} is taken as part of the header", last->number)
                     : fmt::format("lines {} to {} are taken as part of the header", first.number, last->number));
  return last;
}

// One such row alone has more likely been cut short. Between spaces, any of its cells may be the one that it lacks.
bool leaves_off_cells(const FoundTable& table) {
  constexpr std::size_t rows_max = 10'000;
  const std::size_t named =
      std::find_if_not(table.names.rbegin(), table.names.rend(), std::mem_fn(&std::string::empty)).base() -
      table.names.begin();
  CellReader reader(table.rows, table.separator);
  std::vector<std::string_view> cells;
  std::size_t short_rows = 0;
  while (table.separator != ' ' && short_rows < 2 && reader.lines() < rows_max && reader.begin_row()) {
    reader.take_all(cells);
    const bool is_row = cells.size() > table.time_column + 1 && begins_as_time(cells[table.time_column]);
    short_rows += is_row && cells.size() < named ? 1 : 0;
  }
  return short_rows == 2;
}

}  // namespace

void FoundTable::sample(const std::function<bool(Cells)>& visit) const {
  CellReader reader(rows, separator);
  std::vector<std::string_view> cells;
  // Padding short rows is work too, which must not grow as the rows times the columns.
  for (std::size_t seen = 0; seen < limits::layout_bytes && reader.begin_row(); seen += cells.size()) {
    reader.take_all(cells);
    const std::string_view time = time_column < cells.size() ? cells[time_column] : std::string_view();
    const bool is_row = !has_times || begins_as_time(time);
    if (!is_row && ends_at_header && is_header_row(cells, names) && !std::ranges::equal(cells, header_cells)) return;
    if (!is_row && std::ranges::none_of(time, is_digit)) continue;
    cells.resize(names.size());
    if (!visit(cells)) return;
  }
}

std::optional<std::size_t> find_column(std::span<const std::string> names, std::string_view wanted) {
  auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](std::string_view name) { return equals_ignoring_case(name, wanted); });
  }
  if (found != names.end()) return found - names.begin();
  const auto number = parse_unsigned(wanted);
  return number >= 1U && number <= names.size() ? std::optional(*number - 1) : std::nullopt;
}

Result<FoundTable> find_table(std::string_view head, const ReadOptions& options) {
  const std::uint64_t first_line = std::max<std::uint64_t>(options.header_line.value_or(1), 1);
  std::string_view rest = head;
  for (std::uint64_t line = 1; line < first_line && !rest.empty(); ++line) rest.remove_prefix(rest.find('\n') + 1);
  const Split split = best_split(rest, first_line, options);
  if (split.too_wide && split.data_rows == 0) {
    return error(Errc::too_large, "a row has more than {} columns", limits::columns_max);
  }
  if (options.header_line > 0U && (split.lines.empty() || split.lines[0].number != first_line)) {
    return error(Errc::invalid, "{} names line {}, which is blank or absent", options.spelt("header_line"), first_line);
  }
  if (split.lines.empty()) return error(Errc::invalid, "the input is empty");
  if (options.names_column(Role::time) && !split.told_column) {
    return error(Errc::invalid, "{} names {}, which is in no header", options.spelt("time_column"),
                 in_quotes(options.named_columns[0].second));
  }
  const auto place = find_place(split, options);
  if (!place) {
    return error(
        Errc::invalid,
        "found no table of readings: no row holds a time and a number, and no header names a time column. "
        "Line {} is {}. Name the time's column with {}, or give {} and {} if the rows have no times, or name an "
        "encoding other than UTF-8 with {}",
        split.lines[0].number, in_quotes(split.lines[0].text), options.spelt("time_column"), options.spelt("start"),
        options.spelt("interval"), options.spelt("encoding"));
  }

  FoundTable table{.separator = split.separator,
                   .time_column = place->time_column,
                   .is_untimed = split.is_untimed,
                   .ends_at_header = true};
  const SplitLine* top = place->header;
  const char* begin = nullptr;
  if (top != nullptr) {
    table.names = table.header_cells = top->cells;
    if (table.time_column >= table.names.size()) {
      return error(Errc::invalid, "the header at line {} has no name for the time, which is in column {}: see {}",
                   top->number, table.time_column + 1, options.spelt("header_line"));
    }
    if (place->first_data != nullptr) name_split_clock(*place->first_data, table);
    table.header = top->text.substr(0, top->text.find_last_not_of("\r\n") + 1);
    top = take_upper_row(split, top, table);
    begin = skip_header_rows(split, *place, table)->text.end();
  } else {
    for (std::size_t i = 1; i <= place->first_data->cells.size(); ++i)
      table.names.push_back(fmt::format("column{}", i));
    const auto has_time = [&](const SplitLine& line) { return std::ranges::count(line.times, place->time_column) > 0; };
    for (top = place->first_data; top != split.lines.data() && has_time(top[-1]);) --top;
    begin = top->text.begin();
  }
  if (top != split.lines.data()) {
    table.notices.push_back(fmt::format("the table begins at line {}, and what precedes it is left out", top->number));
  }
  table.preamble = {head.begin(), top->text.begin()};
  table.rows = {begin, head.end()};
  table.first_line = 1 + static_cast<std::uint64_t>(std::count(head.begin(), begin, '\n'));
  table.has_short_rows = leaves_off_cells(table);
  return table;
}

}  // namespace dendro
