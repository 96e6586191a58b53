#include "formats/input/table/trailer.h"

#include <algorithm>

#include "base/limits_input.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

enum class Look : std::uint8_t { blank, row, doubtful, remark };

Look look_at(const Layout& layout, std::string_view line) {
  CellReader reader(line, layout.separator);
  std::vector<std::string_view> cells;
  reader.begin_row();
  reader.take_all(cells);
  const auto filled = static_cast<std::size_t>(cells.size() - std::ranges::count(cells, ""));
  if (filled == 0 || cells[0] == "\x1a") return Look::blank;
  if (reader.misquoted() || std::ranges::count(line, '"') % 2 != 0) return Look::row;
  const std::string_view first = *std::ranges::find_if_not(cells, &std::string_view::empty);
  const Role first_role = layout.columns[0].role;
  const bool could_be_name = !tells_time(first_role) && first_role != Role::value;
  const std::size_t time = layout.time_column();
  const std::string_view time_cell = time < cells.size() ? cells[time] : "";
  if (is_digit(first[0]) && first.find_first_of("abcdefghijklmnopqrsuvwxy") == std::string_view::npos) return Look::row;
  if (std::ranges::any_of(cells, looks_like_time) && filled > 2) return Look::row;  // Perhaps of another header.
  if (any_date(time_cell) || is_number(time_cell) || (!time_cell.empty() && is_digit(time_cell[0]) && could_be_name))
    return Look::row;

  if (named_one_of(first, {"min", "minimum", "max", "maximum", "mean", "average", "avg", "median", "sum", "total",
                           "totals", "count", "stddev", "standarddeviation", "summary", "mittelwert", "summe"})) {
    return Look::remark;
  }
  if (layout.separator == ' ') return std::ranges::none_of(cells, is_number) ? Look::remark : Look::doubtful;
  const bool is_sentence = first.find(' ') != std::string_view::npos || named_one_of(first, {"end", "eof", ""});
  return (filled == 1 && (is_sentence || !could_be_name)) || first.ends_with(':') ? Look::remark : Look::doubtful;
}

}  // namespace

std::size_t find_trailer(const Layout& layout, std::string_view rows) {
  std::size_t trailer = rows.size();
  for (std::size_t end = rows.size(); end > 0;) {
    const std::size_t begin = rows.substr(0, end - 1).rfind('\n') + 1;
    if (rows.size() - begin > limits::trailer_bytes) break;
    const Look look = look_at(layout, rows.substr(begin, end - begin));
    if (look == Look::row) break;
    if (look == Look::remark) trailer = begin;
    end = begin;
  }
  return trailer;
}

}  // namespace dendro
