#include "formats/input/table/headings.h"

#include <algorithm>
#include <unordered_set>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

bool has_time_cell(const Layout& layout, std::size_t time_column, std::string_view line) {
  CellReader cells(line, layout.separator);
  cells.begin_row();
  for (; time_column > 0 && !cells.row_ended(); --time_column) cells.take();
  if (cells.row_ended()) return false;
  const std::string_view time = cells.take();
  return begins_as_time(time) || any_date(time);
}

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n,;") == std::string_view::npos; }

// The length of the table's own heading at the start of `text`, whose header is at `header`. Zero if it is another.
std::size_t same_heading(const Layout& layout, std::string_view text, std::size_t header, std::size_t header_end) {
  const std::string_view line = without_byte_order_mark(trimmed(text.substr(header, header_end - header), "\r\n"));
  if (layout.header.empty() || line != layout.header) return 0;
  const std::string_view lead = without_byte_order_mark(layout.lead);
  const std::size_t own = lead.rfind(layout.header);
  const std::string_view above = trimmed(without_byte_order_mark(text.substr(0, header)), "\r\n");
  if (!is_blank(above) && above != trimmed(lead.substr(0, own), "\r\n")) return 0;
  const std::string_view under = lead.substr(lead.find('\n', own + layout.header.size()) + 1);
  const std::string_view rest = text.substr(header_end);
  // Other rows under the header may give other units.
  if (!rest.starts_with(under) && !has_time_cell(layout, layout.time_column(), rest)) return 0;
  return header_end + (rest.starts_with(under) ? under.size() : 0);
}

}  // namespace

bool is_header_row(std::span<const std::string_view> cells, std::span<const std::string> names) {
  std::size_t filled = 0;
  std::size_t numbers = 0;
  bool names_a_time = false;
  for (const std::string_view cell : cells) {
    if (cell.empty()) continue;
    if (looks_like_time(cell) || (cells.size() < 24 && whole_clock(cell))) return false;
    ++filled;
    numbers += is_number(cell) ? 1 : 0;
    names_a_time = names_a_time || names_time(cell) == 2;
  }
  if (filled < 2 || numbers * 2 >= filled) return false;
  if (names_a_time && filled * 2 > cells.size()) return true;
  const std::unordered_set<std::string_view> own(cells.begin(), cells.end());
  std::size_t known = 0;
  // A short row must not cost as much as a wide header.
  for (const std::string& name : names.first(std::min(names.size(), 16 * cells.size()))) {
    if (name.empty() || !own.contains(name)) continue;
    if (names_time(name) > 0) return true;
    ++known;
  }
  return known * 2 > filled;
}

Interlude find_interlude(const Layout& layout, std::string_view text) {
  const std::size_t time_column = layout.time_column();
  std::vector<std::string> names;
  CellReader reader(text, layout.separator);
  for (std::vector<std::string_view> cells; reader.lines() < limits::layout_rows && reader.begin_row();) {
    const std::size_t begin = reader.next() - text.data();
    reader.take_all(cells);
    const std::size_t end = reader.next() - text.data();
    for (std::size_t i = names.size(); i < std::min(layout.columns.size(), 16 * cells.size()); ++i)
      names.push_back(layout.columns[i].name);
    cells[0] = without_byte_order_mark(cells[0]);
    const bool is_row = time_column < cells.size() && begins_as_time(cells[time_column]);
    if (const std::size_t size = is_row ? 0 : same_heading(layout, text, begin, end))
      return {Interlude::Kind::same_header, size};
    // A comment such as "# time of the reset" has words enough to pass for a header between spaces.
    const bool is_prose =
        cells[0].starts_with('#') && (layout.separator == ' ' || cells.size() == 2) && !layout.header.starts_with('#');
    if (!is_prose && !(is_row && is_number(cells[time_column])) && is_header_row(cells, names))
      return {Interlude::Kind::other_header, end};
    if (is_row || (layout.refusal && std::ranges::any_of(cells, looks_like_time))) return {.bytes = begin};
  }
  return {.bytes = static_cast<std::size_t>(reader.next() - text.data())};
}

std::size_t before_last_interlude(const Layout& layout, std::string_view text, std::size_t rows) {
  constexpr std::size_t reach_bytes = 4 * limits::trailer_bytes;
  constexpr std::size_t rows_in_preamble = 2;  // Lines that only look like rows.
  const std::size_t time_column = layout.time_column();
  std::size_t cut = text.size();
  for (std::size_t end = text.size(); end > 0;) {
    const std::size_t begin = text.substr(0, end - 1).rfind('\n') + 1;
    if (text.size() - begin > reach_bytes) return text.size();
    const std::string_view line = text.substr(begin, end - begin);
    end = begin;
    if (is_blank(line)) continue;
    if (!has_time_cell(layout, time_column, line)) {
      cut = begin;
      rows = std::min(rows, rows_in_preamble);
    } else if (rows-- == 0) {
      break;
    }
  }
  return cut;
}

}  // namespace dendro
