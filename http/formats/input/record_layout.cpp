#include "http/formats/input/record_layout.h"

#include "base/limits_input.h"
#include "http/formats/input/decoder.h"
#include "http/formats/text/csv_text.h"

namespace dendro {
namespace {

struct Header {
  char separator = ',';
  std::vector<std::string> names;
  std::string_view lead;  // Up to its end.
};

Header header_under(std::string_view head, char separator) {
  Header header{separator, {}, head};
  CellReader rows(head, separator);
  for (std::vector<std::string_view> cells; rows.begin_row();) {
    rows.take_all(cells);
    const bool names_separator =
        cells.front().starts_with("sep=") && cells.front().size() <= std::string_view("sep=;").size();
    if (names_separator || std::ranges::count(cells, "") == std::ssize(cells)) continue;
    for (const std::string_view cell : cells) header.names.emplace_back(without_formula_guard(cell, true));
    header.lead = {head.begin(), rows.next()};
    break;
  }
  return header;
}

}  // namespace

Status learn_record_header(std::string_view head, Layout& layout) {
  const char told = layout.options.separator;
  Header best = header_under(head, told != 0 ? told : ',');
  for (const char separator : std::string_view(told != 0 ? "" : ";\t|")) {
    Header other = header_under(head, separator);
    if (other.names.size() > best.names.size()) best = std::move(other);
  }
  if (find_invalid_utf8(best.lead) != std::string_view::npos) {
    return error(Errc::invalid, "the header is not UTF-8 text: name the file's encoding, such as latin1, with {}",
                 layout.options.spelt("encoding"));
  }
  if (best.names.size() > limits::columns_max)
    return error(Errc::too_large, "the header has more than {} columns", limits::columns_max);
  layout.separator = best.separator;
  for (std::string& name : best.names) layout.columns.push_back({Role::value, std::move(name)});
  layout.lead += best.lead;
  layout.table_line = 1 + std::ranges::count(best.lead, '\n');
  return ok;
}

}  // namespace dendro
