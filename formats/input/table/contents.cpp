#include "formats/input/table/contents.h"

#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {

std::vector<ColumnContents> sample_contents(const FoundTable& table, const Layout& layout) {
  constexpr std::size_t enough_rows = 200;
  std::vector<ColumnContents> contents(table.names.size());
  std::vector<std::size_t> open(contents.size());
  for (std::size_t i = 0; i < open.size(); ++i) open[i] = i;
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    for (const std::size_t i : open) {
      if (rows == 0) contents[i].first_cell = cells[i];
      contents[i].counts_up = contents[i].counts_up &&
                              parse_unsigned(cells[i]) == parse_unsigned(contents[i].first_cell).value_or(0) + rows;
      if (i == table.time_column && cells[i].size() == 8 && is_compact_date(cells[i])) {
        ++contents[i].texts;
        ++contents[i].bare_dates;
      } else if (is_number(cells[i])) {
        ++contents[i].numbers;
        contents[i].short_numbers += cells[i].size() <= 2 ? 1 : 0;
      } else if (!layout.options.marks_missing(cells[i])) {
        const auto date = any_date(cells[i]);
        ++contents[i].texts;
        contents[i].clocks += whole_clock(cells[i]) ? 1 : 0;
        contents[i].half_days += is_half_day(cells[i]) ? 1 : 0;
        contents[i].bare_dates += date && !date->has_clock ? 1 : 0;
      }
    }
    // A column that has shown no number is read on: a probe may have been off, or out of order, at first.
    if (++rows % enough_rows == 0) {
      std::erase_if(open, [&](std::size_t i) {
        return layout.columns[i].role != Role::left_out || contents[i].numbers * 10 > contents[i].texts;
      });
    }
    return !open.empty();
  });
  return contents;
}

}  // namespace dendro
