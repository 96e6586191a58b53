// Finds the table in a file by its structure: rows that hold a time and a number, and the header above them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/read_options.h"

namespace dendro {

using Cells = std::span<const std::string_view>;

struct FoundTable {
  char separator = ',';
  std::vector<std::string> names;  // Without a header, "column1" and so on.
  std::string header;              // As in Layout.
  std::vector<std::string> header_cells;
  std::string_view preamble;
  std::vector<std::vector<std::string>> under_header;  // Rows of units and the like.
  std::size_t time_column = 0;                         // The first, if there are several.
  std::string_view rows;                               // The rest of the head.
  std::uint64_t first_line = 1;
  std::vector<std::string> notices;
  bool is_untimed = false;  // As in Layout, and the first column then stands in for the time's.
  bool has_short_rows = false;
  bool has_times = true;        // Else it holds records.
  bool ends_at_header = false;  // The rows under another header are not its own.

  // Visits its rows that have a cell in the time column, until `visit` returns false. Short rows get empty cells.
  void sample(const std::function<bool(Cells)>& visit) const;
};

// The column that the user means by a name, or by a number from one.
std::optional<std::size_t> find_column(std::span<const std::string> names, std::string_view wanted);

Result<FoundTable> find_table(std::string_view head, const ReadOptions& options);

}  // namespace dendro
