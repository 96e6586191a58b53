// The usual rows of a wide table: a time and numbers, without labels, flags or padding.
#pragma once

#include <iterator>
#include <vector>

#include "formats/input/row_time.h"
#include "formats/input/rows.h"
#include "formats/text/csv_text.h"

namespace dendro {

// As parse_value, and faster, for text that ends with a line end.
[[gnu::always_inline]] inline const char* parse_value_in_row(const char* next, const char* end, char decimal_mark,
                                                             double& value) {
  const char* stop = parse_short_decimal(next, std::unreachable_sentinel, decimal_mark, value);
  if (stop != nullptr && (*stop | 0x20) != 'e') return stop;
  double any = 0;  // Apart from `value`, which can then stay in a register.
  stop = parse_value(next, end, decimal_mark, any);
  value = any;
  return stop;
}

// Where a number lies unquoted, the separator is never its decimal mark.
inline char in_place_mark(const Layout& layout) {
  if (layout.options.is_sheet) return '.';
  return layout.options.decimal_mark == layout.separator ? '\0' : layout.options.decimal_mark;
}

class WideRows {
 public:
  // `steps` are the columns' roles, with a date and the time of day after it as one Role::time.
  WideRows(const Layout& layout, std::vector<Role> steps, std::uint32_t first_label);

  // Reads up to the first row that is not usual, which is then begun. False if the text ends or the block fills.
  // The readings are appended column by column for some rows at a time, which is the order that slices them fastest.
  bool read(CellReader& cells, RowTime& time, ParsedBlock& block);

 private:
  bool read_row(CellReader& cells, RowTime& time, std::size_t row);
  const char* skip_cell(const char* next) const;
  const char* skip_usual(const char* next, std::string_view usual) const;
  const char* skip_missing(const char* next);
  void append(std::size_t rows, ParsedBlock& block) const;

  const ReadOptions& options_;
  char separator_;
  char decimal_mark_;
  std::vector<Role> steps_;
  std::vector<std::string_view> usual_;  // Of the watched columns.
  std::uint32_t first_label_;
  std::size_t channels_;
  std::vector<Nanos> times_;
  std::vector<double> values_;  // Row after row. NaN where there is no reading.
  std::uint32_t first_line_ = 0;
  std::string_view last_marker_;
};

}  // namespace dendro
