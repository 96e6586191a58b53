#include "formats/input/table/split.h"

#include <algorithm>

#include "base/limits_input.h"
#include "formats/input/table/headings.h"
#include "formats/input/table/table.h"
#include "formats/input/table/time_columns.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

constexpr std::size_t enough_data_rows = 50;
constexpr std::array separators{',', ';', '\t', '|', ' '};

bool numbers_rows(std::string_view rows) {
  rows = trimmed(rows.substr(0, 64));
  return rows.starts_with("0 ") || rows.starts_with("1 ");
}

bool is_value_like(std::string_view cell) {
  return is_number(cell) || truth_named(cell) || !unit_after_number(cell).empty();
}

void find_times(SplitLine& line, const Split& split, bool only_where_told) {
  const std::vector<std::string>& cells = line.cells;
  for (std::size_t column = 0; column < cells.size() && !only_where_told; ++column) {
    if (looks_like_time(cells[column])) line.times.push_back(column);
  }
  if (line.times.empty() && split.told_column) {
    const std::string_view cell = line.cell(*split.told_column);
    if (is_number(cell) || any_date(cell) || is_compact_date(cell) || whole_clock(cell))
      line.times.push_back(*split.told_column);
  } else if (line.times.empty()) {
    const auto compact = std::ranges::find_if(cells, is_compact_date);
    if (compact != cells.end()) line.times.push_back(compact - cells.begin());
  }
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const bool is_time = !line.times.empty() && column == line.times.front() && !split.is_untimed;
    // Outside the rows, "No" is more likely a name than a truth.
    if (!is_time && (line.times.empty() ? is_number(cells[column]) : is_value_like(cells[column]))) ++line.numbers;
  }
}

// Notes a line that is a header by the names in it.
void look_for_header(const SplitLine& line, std::string_view time_name, Split& split) {
  if (split.told_header || line.is_data() || line.filled < 2) return;
  const auto column = time_name.empty() ? year_column(line.cells) : find_column(line.cells, time_name);
  if (!column) return;
  split.told_column = column;
  split.told_header = split.lines.size();
}

// Follows the lines of a table, to see where the rows under its first header end.
class FirstSection {
 public:
  bool is_ended_by(const SplitLine& line, std::span<const std::string_view> cells) {
    if (line.is_data()) {
      const auto is_named = [&](std::size_t column) {
        return column < names_.size() && names_time(names_[column]) > 0;
      };
      has_rows_ = has_rows_ || (std::ranges::any_of(line.times, is_named) && line.filled <= names_.size() + 2);
    } else if (has_rows_) {
      return is_header_row(cells, names_) && line.cells != names_;
    } else if (line.filled >= 2 && line.times.empty() && std::ranges::any_of(cells, names_time)) {
      names_ = line.cells;
    }
    return false;
  }

 private:
  std::vector<std::string> names_;
  bool has_rows_ = false;
};

// `split` has the separator, and what is known of the times.
Split split_lines(std::string_view head, std::uint64_t first_line, Split split, const ReadOptions& options) {
  const std::string_view time_name =
      options.names_column(Role::time) ? options.named_columns[0].second : std::string_view();
  const bool only_where_told = split.told_column || !time_name.empty();
  if (const auto number = parse_unsigned(time_name)) split.told_column = *number - 1;
  const bool is_told_by_number = split.told_column.has_value();
  CellReader reader(head, split.separator);
  std::vector<std::string_view> cells;
  FirstSection section;
  while (split.lines.size() < limits::layout_rows && split.data_rows < enough_data_rows && reader.begin_row()) {
    const char* begin = reader.next();
    SplitLine line{.number = reader.lines() + first_line};
    reader.take_all(cells);
    if (split.separator == ' ' && cells.size() > 1 && cells[0] == "#" && reader.next() != reader.end() &&
        !numbers_rows({reader.next(), reader.end()})) {
      cells.erase(cells.begin());  // It marks a comment, and is no column's name.
    }
    line.text = {begin, reader.next()};
    line.filled = cells.size() - static_cast<std::size_t>(std::ranges::count(cells, ""));
    split.too_wide = split.too_wide || cells.size() > limits::columns_max;
    if (line.filled == 0 || cells.size() > limits::columns_max) continue;
    line.cells.assign(cells.begin(), cells.end());
    find_times(line, split, only_where_told);
    if (section.is_ended_by(line, cells)) break;
    if (line.number == split.header_line) split.told_header = split.lines.size();
    if (!is_told_by_number) look_for_header(line, time_name, split);
    if (line.is_data()) ++split.data_rows;
    split.lines.push_back(std::move(line));
  }
  return split;
}

// The last lines of a split, if they hold numbers and no times.
struct NumberRows {
  const Split* split = nullptr;
  const SplitLine* header = nullptr;
  std::size_t rows = 0;
  std::ptrdiff_t fit = 0;  // A wrong separator leaves cells that are no numbers, or a header of another width.

  explicit NumberRows(const Split& of) : split(&of) {
    for (const SplitLine& line : of.lines) {
      if (line.is_data()) *this = NumberRows(split);
      if (!line.is_numbers()) {
        if (rows < 2 && line.is_text() &&
            (rows > 0 || header == nullptr || line.filled > header->filled || line.number > header->number + 1 ||
             counted_column(line)))
          header = &line;
        continue;
      }
      ++rows;
      const bool fits_header = header == nullptr || header->filled + 1 >= line.filled;
      fit += static_cast<std::ptrdiff_t>(fits_header ? 2 * line.numbers : 0) - static_cast<std::ptrdiff_t>(line.filled);
    }
  }

  static std::optional<std::size_t> counted_column(const SplitLine& line) {
    const auto found = std::ranges::find_if(line.cells, [](std::string_view name) {
      const std::vector<std::string> words = words_of(name);
      return names_time(name) > 0 || named_one_of(name, {"tms", "seconds", "sec"}) || name == "t" ||
             (!words.empty() && words[0] == "elapsed");
    });
    return found == line.cells.end() ? std::nullopt : std::optional<std::size_t>(found - line.cells.begin());
  }

 private:
  explicit NumberRows(const Split* of) : split(of) {}
};

// For rows whose times are relative, or that have none: how to split them again so that they count as data.
std::optional<Split> as_counted(const std::vector<Split>& splits, const ReadOptions& options) {
  std::vector<NumberRows> all;
  for (const Split& split : splits) {
    if (split.told_column) return std::nullopt;
    all.emplace_back(split);
  }
  const NumberRows& best = *std::ranges::max_element(all, {}, &NumberRows::fit);
  // A preamble may have a line or two that look like rows.
  const std::size_t dated = std::ranges::max_element(splits, {}, &Split::data_rows)->data_rows;
  if (best.rows <= 4 * dated) return std::nullopt;
  const auto column = best.header != nullptr ? NumberRows::counted_column(*best.header) : std::nullopt;
  const bool is_untimed = !column && options.start && options.interval != 0;
  if (!column && !is_untimed) return std::nullopt;
  return Split{.separator = best.split->separator,
               .told_column = column.value_or(0),
               .header_line = column ? best.header->number : 0,
               .is_untimed = is_untimed};
}

}  // namespace

std::optional<std::pair<const SplitLine*, std::size_t>> find_named_time(const Split& split) {
  for (const int certainty : {2, 1}) {
    for (const SplitLine& line : split.lines) {
      if (line.filled < 2 || !line.times.empty() || line.text.starts_with('#') ||
          line.text.find("{\"") != std::string_view::npos)
        continue;
      for (std::size_t column = 0; column < line.cells.size(); ++column) {
        if (line.names_time_at(column) == certainty) return std::pair(&line, column);
      }
    }
  }
  return std::nullopt;
}

// It is the first separator under which the file has about as many data rows as under any.
Split best_split(std::string_view head, std::uint64_t first_line, const ReadOptions& options) {
  std::vector<Split> splits;
  for (const char separator :
       options.separator != 0 ? std::span(&options.separator, 1) : std::span<const char>(separators)) {
    Split split = split_lines(head, first_line, {separator}, options);
    if (split.data_rows == enough_data_rows || split.data_rows * 2 > split.lines.size()) return split;
    splits.push_back(std::move(split));
  }
  if (auto counted = as_counted(splits, options)) return split_lines(head, first_line, std::move(*counted), options);
  const std::size_t most = std::ranges::max_element(splits, {}, &Split::data_rows)->data_rows;
  const auto best = std::ranges::find_if(splits, [most](const Split& split) {
    return most > 0 ? split.data_rows * 2 > most
                    : split.separator != ' ' && (split.told_header || find_named_time(split));
  });
  return std::move(best != splits.end() ? *best : splits.front());
}

}  // namespace dendro
