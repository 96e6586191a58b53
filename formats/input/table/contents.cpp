#include "formats/input/table/contents.h"

#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

void add_number(std::string_view cell, std::optional<std::uint64_t>& last, ColumnContents& contents) {
  ++contents.numbers;
  contents.short_numbers += cell.size() <= 2 ? 1 : 0;
  const auto whole = parse_unsigned(cell);
  if (!whole) return;
  ++contents.whole_numbers;
  contents.largest = std::max(contents.largest, *whole);
  if (last) {
    contents.rises += *whole > *last ? 1 : 0;
    contents.falls += *whole < *last ? 1 : 0;
    contents.steps_of_one += *whole == *last + 1 || *whole + 1 == *last ? 1 : 0;
  }
  last = whole;
}

// It is to be rejected as a value, and must not make its column one of text.
bool is_beyond_double(std::string_view cell) {
  double value = 0;
  return std::from_chars(cell.begin(), cell.end(), value).ptr == cell.end();
}

void add_other(std::string_view cell, bool may_have_unit, ColumnContents& contents) {
  if (const std::string_view unit = may_have_unit ? unit_after_number(cell) : ""; !unit.empty()) {
    if (contents.with_units++ == 0) contents.unit = unit;
    contents.has_other_units = contents.has_other_units || unit != contents.unit;
    ++contents.numbers;
  } else if (truth_named(cell) || is_beyond_double(cell)) {
    ++contents.numbers;
  } else {
    const auto date = any_date(cell);
    ++contents.texts;
    contents.faults += cell == "#NOT CALCULATED" || (cell.starts_with('#') && cell.ends_with('!')) ||
                               (cell.size() <= 8 && named_one_of(cell, {"err", "over", "overflow", "ol"}))
                           ? 1
                           : 0;
    contents.clocks += whole_clock(cell) ? 1 : 0;
    contents.half_days += is_half_day(cell) ? 1 : 0;
    contents.bare_dates += date && !date->has_clock ? 1 : 0;
  }
}

}  // namespace

std::vector<ColumnContents> sample_contents(const FoundTable& table, const Layout& layout) {
  constexpr std::size_t enough_rows = 200;
  std::vector<ColumnContents> contents(table.names.size());
  std::vector<std::optional<std::uint64_t>> last(contents.size());
  std::vector<std::size_t> open(contents.size());
  for (std::size_t i = 0; i < open.size(); ++i) open[i] = i;
  std::vector<bool> is_position;
  for (const std::string& name : table.names) is_position.push_back(names_position(name));
  std::size_t rows = 0;
  table.sample([&](Cells cells) {
    for (const std::size_t i : open) {
      if (rows == 0) contents[i].first_cell = cells[i];
      if (i == table.time_column && cells[i].size() == 8 && is_compact_date(cells[i])) {
        ++contents[i].texts;
        ++contents[i].bare_dates;
      } else if (cells[i].empty()) {
        continue;
      } else if (is_number(cells[i])) {
        add_number(cells[i], last[i], contents[i]);
      } else if (!layout.options.marks_missing(cells[i])) {
        add_other(cells[i], !is_position[i], contents[i]);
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
