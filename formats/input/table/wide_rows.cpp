#include "formats/input/table/wide_rows.h"

#include <cmath>

#include "base/text.h"

namespace dendro {
namespace {

constexpr std::size_t values_at_once = 2048;  // Few enough to stay in the nearest cache.

}  // namespace

WideRows::WideRows(const Layout& layout, std::vector<Role> steps, std::uint32_t first_label)
    : options_(layout.options),
      separator_(layout.separator),
      decimal_mark_(in_place_mark(layout)),
      steps_(std::move(steps)),
      first_label_(first_label),
      channels_(std::ranges::count(steps_, Role::value)),
      times_(std::max<std::size_t>(values_at_once / channels_, 8)),
      values_(times_.size() * channels_) {
  for (const Column& column : layout.columns) {
    if (column.role == Role::watched) usual_.emplace_back(column.usual);
  }
}

bool WideRows::read(CellReader& cells, RowTime& time, ParsedBlock& block) {
  while (true) {
    first_line_ = cells.lines();
    std::size_t rows = 0;
    while (rows < times_.size() && cells.next() != cells.end() && read_row(cells, time, rows)) ++rows;
    if (rows > 0) append(rows, block);
    if (rows < times_.size()) return cells.begin_row();
    if (block.full()) return false;
  }
}

[[gnu::always_inline]] inline bool WideRows::read_row(CellReader& cells, RowTime& time, std::size_t row) {
  const char separator = separator_;
  const char decimal_mark = decimal_mark_;
  const char* const end = cells.end();
  const char* next = cells.next();
  if (*next == '#') return false;
  double* found = &values_[row * channels_];
  const std::string_view* usual = usual_.data();
  for (const Role *role = steps_.data(), *const last = &steps_.back();; ++role, ++next) {
    if (*role == Role::value) [[likely]] {
      double value = 0;
      const char* stop = parse_value_in_row(next, end, decimal_mark, value);
      *found++ = stop != nullptr ? value : NAN;
      next = stop != nullptr ? stop : skip_missing(next);
    } else if (*role == Role::watched) {
      next = skip_usual(next, *usual++);
    } else {
      next = *role == Role::time ? time.parse_plain(next, end, times_[row]) : skip_cell(next);
    }
    if (role == last) return cells.end_row_at(next);
    if (next == nullptr || *next != separator) return false;
  }
}

// The end of a cell that is on one line, and has no quotes but around it. Else null.
const char* WideRows::skip_cell(const char* next) const {
  const bool quoted = *next == '"';
  const char end = quoted ? '"' : separator_;
  for (next += quoted ? 1 : 0; *next != end && *next != '\n' && *next != '"';) ++next;
  if (quoted) return *next == '"' ? next + 1 : nullptr;
  return *next == '"' ? nullptr : next;
}

const char* WideRows::skip_usual(const char* next, std::string_view usual) const {
  const char* const stop = skip_cell(next);
  return stop != nullptr && trimmed({next, stop}, " \r\"") == usual ? stop : nullptr;
}

// The end of a cell that says that there is no reading. Else null.
const char* WideRows::skip_missing(const char* next) {
  const char* stop = skip_cell(next);
  if (stop == nullptr) return nullptr;
  std::string_view cell(next, stop);
  if (cell.ends_with('\r')) cell.remove_suffix(1);
  if (cell.starts_with('"')) cell = cell.substr(1, cell.size() - 2);
  if (cell != last_marker_ && !options_.marks_missing(cell)) return nullptr;
  last_marker_ = cell;
  return stop;
}

void WideRows::append(std::size_t rows, ParsedBlock& block) const {
  const std::size_t before = block.rows.size();
  block.rows.resize(before + rows * channels_);
  ParsedReading* out = &block.rows[before];
  const bool has_markers = !options_.missing_numbers.empty();
  for (std::uint32_t channel = 0; channel < channels_; ++channel) {
    const std::uint32_t label = first_label_ + channel;
    const double* value = &values_[channel];
    for (std::size_t row = 0, line = first_line_, step = channels_; row < rows; ++row) {
      const double number = value[row * step];
      *out = {times_[row], number, line + row, 0, label};
      out += std::isnan(number) || (has_markers && options_.marks_missing(number)) ? 0 : 1;
    }
  }
  const auto kept = static_cast<std::size_t>(out - block.rows.data());
  block.report.missing += block.rows.size() - kept;
  block.rows.resize(kept);
}

}  // namespace dendro
