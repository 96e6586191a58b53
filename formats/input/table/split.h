// The first lines of a file, as a separator splits them, and what each looks like.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/input/cell_shapes.h"
#include "formats/input/read_options.h"

namespace dendro {

// A row that is not blank.
struct SplitLine {
  std::string_view text;
  std::uint64_t number = 0;
  std::vector<std::string> cells;
  std::vector<std::size_t> times;  // The columns that look like one.
  std::size_t numbers = 0;         // Among the other cells, with whatever else stands for a value.
  std::size_t filled = 0;

  bool is_data() const { return !times.empty() && numbers > 0; }
  bool is_text() const { return times.empty() && numbers == 0; }
  bool is_numbers() const { return times.empty() && numbers * 2 > filled; }
  std::string_view cell(std::size_t column) const { return column < cells.size() ? cells[column] : std::string_view(); }
  int names_time_at(std::size_t column) const { return names_time(cell(column)); }
};

struct Split {
  char separator = ',';
  std::vector<SplitLine> lines;  // No further than the first header's rows.
  std::size_t data_rows = 0;
  bool too_wide = false;
  // Where the user or a header says that the time is, which may then be any number; and that header, if there is one.
  std::optional<std::size_t> told_column;
  std::optional<std::size_t> told_header;
  std::uint64_t header_line = 0;  // If that header is known only by its line.
  bool is_untimed = false;        // The rows have no times, and their first column stands in for one.
};

// By the separator that the options give, or else by the one that fits best. `first_line` is that of `head`.
Split best_split(std::string_view head, std::uint64_t first_line, const ReadOptions& options);
// The line and the column of the likeliest name of a time, for a table without one good row.
std::optional<std::pair<const SplitLine*, std::size_t>> find_named_time(const Split& split);

}  // namespace dendro
