// The cells of CSV and its relatives.
#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

namespace dendro {

// Reads rows cell by cell. Blanks around a cell are dropped, and with a space as the separator any run of them
// separates. A quoted cell may hold separators, doubled quotes and line ends. A quote that is not properly closed
// within limits::quoted_cell_bytes spoils only its own line.
class CellReader {
 public:
  // Requires text that is empty or ends in '\n'.
  CellReader(std::string_view text, char separator) : next_(text.begin()), end_(text.end()), separator_(separator) {}

  // False at the end of the text. Requires that the row before has ended, and ends the life of its cells.
  bool begin_row() {
    row_ended_ = false;
    misquoted_ = false;
    unescaped_.clear();
    return next_ != end_;
  }
  bool row_ended() const { return row_ended_; }
  bool misquoted() const { return misquoted_; }
  // The line ends passed so far.
  std::uint32_t lines() const { return lines_; }

  // Requires a row that has not ended.
  std::string_view take();
  // The rest of the row.
  void take_all(std::vector<std::string_view>& cells);

  // For parsing cells where they lie. If the row ends at `stop`, which may be null, moves on past it.
  bool end_row_at(const char* stop) {
    if (stop == nullptr) return false;
    while (*stop == '\r') ++stop;
    if (*stop != '\n') return false;
    row_ended_ = true;
    ++lines_;
    next_ = stop + 1;
    return true;
  }
  // Likewise for a cell.
  bool skip_to(const char* stop) {
    if (stop == nullptr || *stop != separator_) return end_row_at(stop);
    next_ = stop + 1;
    return true;
  }
  const char* next() const { return next_; }
  const char* end() const { return end_; }

 private:
  std::string_view take_quoted(const char* opening);

  const char* next_;
  const char* end_;
  char separator_;
  bool row_ended_ = true;
  bool misquoted_ = false;
  std::uint32_t lines_ = 0;
  std::forward_list<std::string> unescaped_;
};

// The length of the whole rows at the start of `text`, as a CellReader will see them whatever follows.
std::size_t whole_rows(std::string_view text, char separator);

// Text as a cell of comma-separated text. If a spreadsheet would run it as a formula, it gets an apostrophe before it.
// With `numbers_too`, so does a number with a sign, such as a telephone's.
std::string csv_cell(std::string_view name, bool numbers_too = false);
// Takes that apostrophe off again.
std::string_view without_formula_guard(std::string_view cell, bool numbers_too = false);

}  // namespace dendro
