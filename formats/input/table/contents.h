#pragma once

#include <string>
#include <vector>

#include "formats/input/layout.h"
#include "formats/input/table/table.h"

namespace dendro {

// What the sampled cells of a column hold.
struct ColumnContents {
  std::size_t numbers = 0;        // With truths, and numbers that have their unit after them.
  std::size_t whole_numbers = 0;  // Without a sign.
  std::uint64_t largest = 0;      // Of those.
  std::size_t short_numbers = 0;  // Of one or two digits.
  std::size_t clocks = 0;
  std::size_t half_days = 0;
  std::size_t bare_dates = 0;
  std::size_t texts = 0;   // Neither numbers nor missing, so clocks and dates too.
  std::size_t faults = 0;  // Of those, the ones such as "ERR" and "#DIV/0!", which stand where a value should.
  std::string first_cell;
  std::string unit;  // The first that follows a number.
  std::size_t with_units = 0;
  bool has_other_units = false;
  // Of the steps from one whole number to the next.
  std::size_t rises = 0;
  std::size_t falls = 0;
  std::size_t steps_of_one = 0;

  bool is_whole() const { return numbers > 0 && whole_numbers == numbers + texts; }
  // A few steps may go the other way, as when a logger starts again.
  bool only_counts() const { return is_whole() && std::max(rises, falls) * 10 >= (numbers - 1) * 8; }
  bool counts_by_one() const { return only_counts() && steps_of_one * 10 >= (numbers - 1) * 8; }
  bool is_text() const { return texts > numbers * 10 && texts > faults; }
};

std::vector<ColumnContents> sample_contents(const FoundTable& table, const Layout& layout);

}  // namespace dendro
