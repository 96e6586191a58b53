// Headers that come after a table's first rows, as when a logger is set up anew or files are joined.
#pragma once

#include <span>

#include "formats/input/layout.h"

namespace dendro {

inline bool begins_as_time(std::string_view cell) {
  return !cell.empty() && (is_digit(cell[0]) || (cell.size() > 1 && cell[0] == '-' && is_digit(cell[1])));
}

// Whether the cells name columns: a time, or many of those that `names` has.
bool is_header_row(std::span<const std::string_view> cells, std::span<const std::string> names);

// Lines between rows.
struct Interlude {
  enum class Kind : std::uint8_t { no_header, same_header, other_header };
  Kind kind = Kind::no_header;
  std::size_t bytes = 0;  // Up to the end of the header, or else to the next row.
};
// Of the lines with which `text` begins.
Interlude find_interlude(const Layout& layout, std::string_view text);

// Where to end a block of these whole rows so that no header is parted from its preamble or from its first rows: before
// any lines among the last `rows` that are no rows. It may be inside a quoted cell.
std::size_t before_last_interlude(const Layout& layout, std::string_view text, std::size_t rows);

}  // namespace dendro
