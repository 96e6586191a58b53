#include "formats/input/last_line.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

// Takes it off the text, and returns it with its line end.
std::string_view take_last_line(std::string_view& text) {
  const std::string_view line = text.substr(text.substr(0, text.size() - 1).rfind('\n') + 1);
  text.remove_suffix(line.size());
  return line;
}

std::vector<std::string> cells_of_line(std::string_view line, char separator) {
  CellReader reader(line, separator);
  std::vector<std::string> cells;
  for (reader.begin_row(); !reader.row_ended();) cells.emplace_back(reader.take());
  return cells;
}

bool is_shorter_time(std::string_view time, std::string_view before) {
  return !time.ends_with('Z') && time.size() < before.size() &&
         (time.find_first_not_of("0123456789") == std::string_view::npos ||
          std::ranges::count_if(time, is_digit) + 1 < std::ranges::count_if(before, is_digit) ||
          std::ranges::count(time, ':') < std::ranges::count(before, ':') || !is_digit(before.back()));
}

bool has_exponent(std::string_view number) { return number.find_first_of("eE") != std::string_view::npos; }

LastLine judge_last_row(const Layout& layout, std::string_view line, std::string_view earlier) {
  const std::vector<std::string> cells = cells_of_line(line, layout.separator);
  const std::size_t column = cells.size() - 1;
  const std::string& cell = cells.back();
  if (line.ends_with("\"\n") || line.ends_with("\r\n") || cell.empty() || column >= layout.columns.size())
    return LastLine::whole;
  std::vector<std::string> above;  // The nearest first.
  for (const std::size_t end = earlier.size(); !earlier.empty() && end - earlier.size() < limits::trailer_bytes;) {
    std::vector<std::string> row = cells_of_line(take_last_line(earlier), layout.separator);
    if (column < row.size() && !row[column].empty()) above.push_back(std::move(row[column]));
  }
  const Role role = layout.columns[column].role;
  if (role == Role::flags) return LastLine::flags_may_grow;
  if (role == Role::value && is_number(cell)) {
    const bool lacks_exponent =
        !above.empty() && !has_exponent(cell) && cell != "0" && std::ranges::all_of(above, has_exponent);
    return lacks_exponent ? LastLine::cut : LastLine::value_may_grow;
  }
  if (role == Role::time || role == Role::clock)
    return !above.empty() && is_shorter_time(cell, above[0]) ? LastLine::cut : LastLine::whole;
  const auto goes_on = [&](const std::string& other) { return other.size() > cell.size() && other.starts_with(cell); };
  const bool is_cut_label =
      labels_series(role) && std::ranges::count(above, cell) == 0 && std::ranges::any_of(above, goes_on);
  return is_cut_label ? LastLine::cut : LastLine::whole;
}

}  // namespace

LastLine judge_last_line(const Layout& layout, std::string_view text) {
  if (text.empty() || layout.syntax == Syntax::json || layout.options.live || layout.options.records)
    return LastLine::whole;
  const std::string_view line = take_last_line(text);
  if (layout.syntax == Syntax::table) return judge_last_row(layout, line, text);
  const auto last_word = [](std::string_view point) { return trimmed(point.substr(point.rfind(' ') + 1), "\r\n"); };
  const std::string_view before = last_word(take_last_line(text));
  const bool is_cut =
      parse_unsigned(before) && parse_unsigned(last_word(line)) && last_word(line).size() < before.size();
  return is_cut ? LastLine::cut : LastLine::whole;
}

}  // namespace dendro
