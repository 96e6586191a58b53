// Finds the table in a file by its structure: rows that hold a time and a number, and the header above them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/formats/input/read_options.h"

namespace dendro {

using Cells = std::span<const std::string_view>;

struct FoundTable {
  char separator = ',';
  std::vector<std::string> names;  // Without a header, "column1" and so on.
  std::string header;              // As in Layout.
  std::size_t time_column = 0;
  std::string_view rows;  // The rest of the head.
  std::uint64_t first_line = 1;
  std::vector<std::string> notices;

  // Visits the rows that have a cell in the time column, until `visit` returns false. Short rows get empty cells.
  void sample(const std::function<bool(Cells)>& visit) const;
};

Result<FoundTable> find_table(std::string_view head, const ReadOptions& options);

}  // namespace dendro
