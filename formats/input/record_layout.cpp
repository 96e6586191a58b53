#include "formats/input/record_layout.h"

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

struct Header {
  char separator = ',';
  std::vector<std::string> names;
  std::string_view row;
  std::ptrdiff_t offset = 0;  // Of the row.

  // A wrong separator may split a later row.
  auto rank() const { return std::tuple(names.size() > 1, -offset, names.size()); }
};

// The first row that has two names. Rows above it are titles, unless no row near the top has two.
Header header_under(std::string_view head, char separator, std::string_view id_column) {
  constexpr std::uint32_t title_lines_max = 20;
  Header header{separator, {}, head.substr(head.size())};
  CellReader rows(head, separator);
  for (std::vector<std::string_view> cells;
       rows.begin_row() && (header.names.empty() || rows.lines() < title_lines_max);) {
    const char* const begin = rows.next();
    rows.take_all(cells);
    const auto filled = std::ssize(cells) - std::ranges::count(cells, "");
    const auto names_id = [&](std::string_view cell) { return words_of(cell) == words_of(id_column); };
    const bool is_remark =
        cells.front().starts_with("sep=") || (cells.front().starts_with("# ") && std::ranges::none_of(cells, names_id));
    if (is_remark || filled == 0 || (filled == 1 && !header.names.empty())) continue;
    header = {separator, {}, {begin, rows.next()}, begin - head.data()};
    for (const std::string_view cell : cells) header.names.emplace_back(without_formula_guard(cell, true));
    if (filled > 1) break;
  }
  return header;
}

}  // namespace

Status learn_record_header(std::string_view head, Layout& layout) {
  const char told = layout.options.separator;
  Header best = header_under(head, told != 0 ? told : ',', layout.options.id_column);
  for (const char separator : std::string_view(told != 0 ? "" : ";\t|")) {
    Header other = header_under(head, separator, layout.options.id_column);
    if (other.rank() > best.rank()) best = std::move(other);
  }
  const std::string_view lead(head.begin(), best.row.end());
  if (!is_utf8(lead)) {
    return error(Errc::invalid, "the header is not UTF-8 text: name the file's encoding, such as latin1, with {}",
                 layout.options.spelt("encoding"));
  }
  if (best.names.size() > limits::columns_max)
    return error(Errc::too_large, "the header has more than {} columns", limits::columns_max);
  layout.separator = best.separator;
  for (std::string& name : best.names) layout.columns.push_back({Role::value, std::move(name)});
  layout.lead += lead;
  layout.header = best.row.substr(0, best.row.find_last_not_of("\r\n") + 1);
  layout.table_line = 1 + std::ranges::count(lead, '\n');
  return ok;
}

}  // namespace dendro
