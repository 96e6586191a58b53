#pragma once

#include <string>
#include <vector>

#include "formats/input/layout.h"
#include "formats/input/table/table.h"

namespace dendro {

// What the sampled cells of a column hold.
struct ColumnContents {
  std::size_t numbers = 0;
  std::size_t short_numbers = 0;  // Of one or two digits.
  std::size_t clocks = 0;
  std::size_t half_days = 0;
  std::size_t bare_dates = 0;
  std::size_t texts = 0;  // Neither numbers nor missing, so clocks and dates too.
  std::string first_cell;
  bool counts_up = true;  // Each number is one more than the last.

  bool is_text() const { return texts > numbers * 10; }
};

std::vector<ColumnContents> sample_contents(const FoundTable& table, const Layout& layout);

}  // namespace dendro
