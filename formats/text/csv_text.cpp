#include "formats/text/csv_text.h"

#include <algorithm>

#include "base/limits_input.h"
#include "formats/text/number_text.h"

namespace dendro {
namespace {

bool is_padding(char letter, char separator) {
  return letter == ' ' || letter == '\r' || (letter == '\t' && separator != '\t');
}

struct Quoted {
  std::size_t closing = std::string_view::npos;    // std::string_view::npos if the cell is not properly closed.
  std::size_t delimiter = std::string_view::npos;  // The separator or line end after it.
  bool escapes = false;
  bool cut_short = false;  // More text might close it.
};

// `text` begins with the opening quote.
Quoted scan_quoted(std::string_view text, char separator) {
  const bool complete = text.size() >= limits::quoted_cell_bytes;
  text = text.substr(0, limits::quoted_cell_bytes);
  bool escapes = false;
  std::size_t closing = text.find('"', 1);
  for (; closing != std::string_view::npos && text.substr(closing).starts_with("\"\"");
       closing = text.find('"', closing + 2)) {
    escapes = true;
  }
  for (std::size_t at = closing == std::string_view::npos ? text.size() : closing + 1; at < text.size(); ++at) {
    if (text[at] == separator || text[at] == '\n') return {closing, at, escapes};
    if (!is_padding(text[at], separator)) return {};
  }
  return {.cut_short = !complete};
}

bool begins_cell(std::string_view text, std::size_t at, char separator) {
  while (at > 0 && text[at - 1] != separator && is_padding(text[at - 1], separator)) --at;
  return at == 0 || text[at - 1] == separator || text[at - 1] == '\n';
}

bool looks_like_formula(std::string_view text, bool numbers_too) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos &&
         (numbers_too || !whole_value(text.substr(first)));
}

}  // namespace

std::string_view CellReader::take() {
  const char* first = next_;
  while (is_padding(*first, separator_)) ++first;
  if (*first == '"') return take_quoted(first);
  const char* last = first;
  while (*last != separator_ && *last != '\n') ++last;
  skip_to(last);
  while (last != first && is_padding(last[-1], separator_)) --last;
  return {first, last};
}

std::string_view CellReader::take_quoted(const char* opening) {
  const Quoted quoted = scan_quoted({opening, end_}, separator_);
  if (quoted.closing == std::string_view::npos) {
    const char* line_end = std::find(opening, end_, '\n');
    misquoted_ = true;
    skip_to(line_end);
    return {opening, line_end};
  }
  const std::string_view inside(opening + 1, quoted.closing - 1);
  lines_ += static_cast<std::uint32_t>(std::ranges::count(inside, '\n'));
  skip_to(opening + quoted.delimiter);
  if (!quoted.escapes) return inside;
  std::string& text = unescaped_.emplace_front();
  for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) text += inside[i];
  return text;
}

void CellReader::take_all(std::vector<std::string_view>& cells) {
  cells.clear();
  while (!row_ended_) cells.push_back(take());
}

std::size_t whole_rows(std::string_view text, char separator) {
  std::size_t whole = 0;
  for (std::size_t from = 0;;) {
    const std::size_t quote = text.find('"', from);
    const std::size_t line_end = text.substr(from, quote - from).rfind('\n');
    if (line_end != std::string_view::npos) whole = from + line_end + 1;
    if (quote == std::string_view::npos) return whole;
    from = quote + 1;
    if (!begins_cell(text, quote, separator)) continue;
    const Quoted quoted = scan_quoted(text.substr(quote), separator);
    from = quoted.closing != std::string_view::npos ? quote + quoted.delimiter : text.find('\n', quote);
    if (quoted.cut_short || from == std::string_view::npos) return whole;
  }
}

std::string csv_cell(std::string_view name, bool numbers_too) {
  std::string text = looks_like_formula(name, numbers_too) ? "'" : "";
  const auto needs_quotes = [](char letter) {
    return letter == ',' || letter == ';' || letter == '"' || static_cast<unsigned char>(letter) < ' ';
  };
  if (std::ranges::none_of(name, needs_quotes) && !name.starts_with(' ') && !name.ends_with(' '))
    return text.append(name);
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return '"' + text + '"';
}

std::string_view without_formula_guard(std::string_view cell, bool numbers_too) {
  return cell.starts_with('\'') && looks_like_formula(cell, numbers_too) ? cell.substr(1) : cell;
}

}  // namespace dendro
