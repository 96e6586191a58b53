#include "formats/input/table/table.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/time_columns.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

constexpr std::size_t enough_data_rows = 50;

// A row that is not blank.
struct Line {
  std::string_view text;
  std::uint64_t number = 0;
  std::vector<std::string> cells;
  std::vector<std::size_t> times;  // The columns that look like one.
  std::size_t numbers = 0;         // Among the other cells.
  std::size_t filled = 0;

  bool is_data() const { return !times.empty() && numbers > 0; }
  bool is_text() const { return times.empty() && numbers == 0; }
  int names_time_at(std::size_t column) const { return column < cells.size() ? names_time(cells[column]) : 0; }
};

// The beginning of a file, as one separator splits it.
struct Split {
  char separator = ',';
  std::vector<Line> lines;
  std::size_t data_rows = 0;
  bool too_wide = false;
  // Where the user or a header of years, months and days says that the time is; and that header, if there is one.
  std::optional<std::size_t> told_column;
  std::optional<std::size_t> told_header;
};

bool numbers_rows(std::string_view rows) {
  rows = trimmed(rows.substr(0, 64));
  return rows.starts_with("0 ") || rows.starts_with("1 ");
}

void find_times(Line& line, std::optional<std::size_t> told_column, bool only_there) {
  const std::vector<std::string>& cells = line.cells;
  for (std::size_t column = 0; column < cells.size() && !only_there; ++column) {
    if (any_date(cells[column]) || plausible_epoch_unit(cells[column])) line.times.push_back(column);
  }
  if (line.times.empty() && told_column) {
    const std::string_view cell = *told_column < cells.size() ? std::string_view(cells[*told_column]) : "";
    if (is_number(cell) || any_date(cell) || is_compact_date(cell)) line.times.push_back(*told_column);
  } else if (line.times.empty()) {
    const auto compact = std::ranges::find_if(cells, is_compact_date);
    if (compact != cells.end()) line.times.push_back(compact - cells.begin());
  }
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if ((line.times.empty() || column != line.times.front()) && is_number(cells[column])) ++line.numbers;
  }
}

// Notes a line that is a header by the names in it.
void look_for_header(const Line& line, std::string_view time_name, Split& split) {
  if (split.told_header || line.is_data() || line.filled < 2) return;
  const auto column = time_name.empty() ? year_column(line.cells) : find_column(line.cells, time_name);
  if (!column) return;
  split.told_column = column;
  split.told_header = split.lines.size();
}

Split split_at(std::string_view head, std::uint64_t first_line, char separator, const ReadOptions& options) {
  Split split{separator};
  const std::string_view time_name =
      options.names_column(Role::time) ? options.named_columns[0].second : std::string_view();
  const auto time_number = parse_unsigned(time_name);
  if (time_number) split.told_column = *time_number - 1;
  CellReader reader(head, separator);
  std::vector<std::string_view> cells;
  while (split.lines.size() < limits::layout_rows && split.data_rows < enough_data_rows && reader.begin_row()) {
    const char* begin = reader.next();
    Line line{.number = reader.lines() + first_line};
    reader.take_all(cells);
    if (separator == ' ' && cells.size() > 1 && cells[0] == "#" && reader.next() != reader.end() &&
        !numbers_rows({reader.next(), reader.end()})) {
      cells.erase(cells.begin());  // It marks a comment, and is no column's name.
    }
    line.text = {begin, reader.next()};
    line.filled = cells.size() - static_cast<std::size_t>(std::ranges::count(cells, ""));
    split.too_wide = split.too_wide || cells.size() > limits::columns_max;
    if (line.filled == 0 || cells.size() > limits::columns_max) continue;
    line.cells.assign(cells.begin(), cells.end());
    find_times(line, split.told_column, !time_name.empty());
    if (!time_number) look_for_header(line, time_name, split);
    if (line.is_data()) ++split.data_rows;
    split.lines.push_back(std::move(line));
  }
  return split;
}

struct Place {
  const Line* header = nullptr;
  const Line* first_data = nullptr;
  std::size_t time_column = 0;
};

// For a table without one good row, or whose times are numbers that only the user can explain.
std::optional<Place> place_by_name(const Split& split) {
  for (const int certainty : {2, 1}) {
    for (const Line& line : split.lines) {
      if (line.filled < 2 || !line.times.empty() || line.text.starts_with('#') ||
          line.text.find("{\"") != std::string_view::npos)
        continue;
      for (std::size_t column = 0; column < line.cells.size(); ++column) {
        if (line.names_time_at(column) == certainty) return Place{&line, nullptr, column};
      }
    }
  }
  return std::nullopt;
}

// The first data row of the commonest shape. A preamble may hold a date and a number too.
const Line& first_data_row(const Split& split) {
  const auto shape = [](const Line& line) { return std::pair(line.times.front(), line.cells.size()); };
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
  for (const Line& line : split.lines) {
    if (line.is_data()) ++counts[shape(line)];
  }
  const auto count = [&](const Line& line) { return line.is_data() ? counts[shape(line)] : 0; };
  return *std::ranges::max_element(split.lines, {}, count);
}

// Of the data's times, the one with the best name; a date before an epoch.
std::size_t time_column_under(const Line& header, const Line& data) {
  return *std::ranges::max_element(data.times, {}, [&](std::size_t column) {
    const auto date = any_date(data.cells[column]);
    return std::tuple(header.names_time_at(column) > 0, date && date->has_clock, header.names_time_at(column));
  });
}

Place place_by_structure(const Split& split) {
  const Line& data = first_data_row(split);
  const auto could_be_header = [&](const Line& line) {
    return line.times.empty() && line.filled >= 2 && line.numbers < line.filled;
  };
  const auto names_a_time = [&](const Line& line) {
    return could_be_header(line) && line.names_time_at(time_column_under(line, data)) > 0;
  };
  const auto is_as_wide = [&](const Line& line) { return could_be_header(line) && line.filled + 1 >= data.filled; };
  // Far above the data, a row may be a preamble's, and must be surer to pass for the header.
  const auto fits_well = [&](const Line& line) {
    const bool sure = line.filled >= data.filled && line.names_time_at(time_column_under(line, data)) == 2;
    return names_a_time(line) && is_as_wide(line) && (sure || &data - &line <= 8);
  };

  // The nearest row that names the time, or else the text just above the data. Of several such, the lower give units.
  const auto top = split.lines.rend();
  const auto above = top - (&data - split.lines.data());
  auto header = std::find_if(above, top, fits_well);
  const bool named = header != top;
  if (!named) {
    header = std::find_if(above, top, [](const Line& line) { return line.times.empty(); });
    if (header == top || !(is_as_wide(*header) || names_a_time(*header))) return {nullptr, &data, data.times.front()};
  }
  for (auto higher = header + 1; higher != top && higher->number + 1 == header->number; header = higher++) {
    const bool alike = higher->cells.size() == header->cells.size() && higher->filled >= header->filled;
    if (!alike || !higher->is_text() || (named && !names_a_time(*higher))) break;
  }
  return {&*header, &data, time_column_under(*header, data)};
}

// The first separator under which the file has about as many data rows as under any.
Split best_split(std::string_view head, std::uint64_t first_line, const ReadOptions& options) {
  if (options.separator != 0) return split_at(head, first_line, options.separator, options);
  std::vector<Split> splits;
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    Split split = split_at(head, first_line, separator, options);
    if (split.data_rows == enough_data_rows || split.data_rows * 2 > split.lines.size()) return split;
    splits.push_back(std::move(split));
  }
  const std::size_t most = std::ranges::max_element(splits, {}, &Split::data_rows)->data_rows;
  const auto best = std::ranges::find_if(splits, [most](const Split& split) {
    return most > 0 ? split.data_rows * 2 > most
                    : split.separator != ' ' && (split.told_header || place_by_name(split));
  });
  return std::move(best != splits.end() ? *best : splits.front());
}

std::optional<Place> find_place(const Split& split, const ReadOptions& options) {
  const Line* data = split.data_rows > 0 ? &first_data_row(split) : nullptr;
  if (options.header_line == 0) return data ? std::optional(Place{nullptr, data, data->times.front()}) : std::nullopt;
  if (options.header_line) {
    const Line& header = split.lines.front();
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
void name_split_clock(const Line& data, FoundTable& table) {
  const std::size_t clock = table.time_column + 1;
  if (table.separator != ' ' || clock >= data.cells.size() || !whole_clock(data.cells[clock])) return;
  const std::size_t halves = clock + 1 < data.cells.size() && is_half_day(data.cells[clock + 1]) ? 1 : 0;
  const auto insert = [&](std::size_t column, const std::string& name) {
    table.names.insert(table.names.begin() + static_cast<std::ptrdiff_t>(column), name);
  };
  if (data.cells.size() == table.names.size() + 1 + halves) insert(clock, "time");
  if (halves > 0 && data.cells.size() == table.names.size() + 1) insert(clock + 1, "AM/PM");
}

// Rows of units and the like, between the header and the data.
const Line* skip_header_rows(const Split& split, const Place& place, FoundTable& table) {
  constexpr std::ptrdiff_t rows_max = 3;
  const Line* last = place.header;
  const auto is_channel = [](std::string_view name) { return named_one_of(name, {"channel"}); };
  if (place.first_data == nullptr || std::ranges::any_of(last->cells, is_channel)) return last;
  while (last - place.header < rows_max && last + 1 < &split.lines.back() && last[1].is_text() &&
         last[1].cells.size() + 1 >= place.header->filled) {
    table.notices.push_back(fmt::format("line {} is taken as part of the header", (++last)->number));
    table.under_header.push_back(last->cells);
  }
  return last;
}

}  // namespace

void FoundTable::sample(const std::function<bool(Cells)>& visit) const {
  CellReader reader(rows, separator);
  std::vector<std::string_view> cells;
  // Padding short rows is work too, which must not grow as the rows times the columns.
  for (std::size_t seen = 0; seen < limits::layout_bytes && reader.begin_row(); seen += cells.size()) {
    reader.take_all(cells);
    if (cells.size() <= time_column || std::ranges::none_of(cells[time_column], is_digit)) continue;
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
    return error(Errc::invalid,
                 "found no table of readings: no row holds a time and a number, and no header names a time column. "
                 "Line {} is {}. Name the time's column with {}, or an encoding other than UTF-8 with {}",
                 split.lines[0].number, in_quotes(split.lines[0].text), options.spelt("time_column"),
                 options.spelt("encoding"));
  }

  FoundTable table{.separator = split.separator, .time_column = place->time_column};
  const Line* top = place->header;
  const char* begin = nullptr;
  if (top != nullptr) {
    table.names = top->cells;
    if (table.time_column >= table.names.size()) {
      return error(Errc::invalid, "the header at line {} has no name for the time, which is in column {}: see {}",
                   top->number, table.time_column + 1, options.spelt("header_line"));
    }
    if (place->first_data != nullptr) name_split_clock(*place->first_data, table);
    table.header = top->text.substr(0, top->text.find_last_not_of("\r\n") + 1);
    begin = skip_header_rows(split, *place, table)->text.end();
  } else {
    for (std::size_t i = 1; i <= place->first_data->cells.size(); ++i)
      table.names.push_back(fmt::format("column{}", i));
    const auto has_time = [&](const Line& line) { return std::ranges::count(line.times, place->time_column) > 0; };
    for (top = place->first_data; top != split.lines.data() && has_time(top[-1]);) --top;
    begin = top->text.begin();
  }
  if (top != split.lines.data()) {
    table.notices.push_back(fmt::format("the table begins at line {}, and what precedes it is left out", top->number));
  }
  table.preamble = {head.begin(), top->text.begin()};
  table.rows = {begin, head.end()};
  table.first_line = 1 + static_cast<std::uint64_t>(std::count(head.begin(), begin, '\n'));
  return table;
}

}  // namespace dendro
