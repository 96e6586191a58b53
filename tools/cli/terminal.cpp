#include "tools/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "base/descriptor.h"
#include "tools/cli/output_file.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view wipe_line = "\r\x1b[K";

void write_error_stream(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

// Counts code points.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

// Also true of a size, and of the "-" that stands for none.
bool is_number(std::string_view cell) {
  if (cell.ends_with('B')) cell = cell.substr(0, cell.find(' '));
  return cell.find_first_not_of("0123456789+-.,%") == std::string_view::npos;
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Status print(std::string_view text) { return write_all(STDOUT_FILENO, text, "to standard output"); }

void remark(std::string_view line) {
  write_error_stream(fmt::format("{}{}\n", isatty(STDERR_FILENO) != 0 ? wipe_line : "", line));
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:=,@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string_view(R"('\'')") : std::string_view(&letter, 1);
  return word + '\'';
}

std::string bytes_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string count_text(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

void Table::add(std::vector<std::string> row) {
  INVARIANT(row.size() == rows_.front().size());
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

std::string Table::text() const {
  std::vector<std::string> lines(rows_.size());
  for (std::size_t column = 0; column < rows_.front().size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, width_of(row[column]));
    const bool numbers = std::all_of(rows_.begin() + 1, rows_.end(), [&](auto& row) { return is_number(row[column]); });
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string& cell = rows_[line][column];
      const std::string padding(width - width_of(cell), ' ');
      lines[line].append(numbers ? padding : cell).append(numbers ? cell : padding).append("  ");
    }
  }
  std::string text;
  for (const std::string& line : lines) text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  return text;
}

Progress::Progress(std::string label)
    : label_(std::move(label)),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_draw_(std::chrono::steady_clock::now() + (on_terminal_ ? 0s : 2s)) {}

Progress::~Progress() {
  if (on_terminal_) write_error_stream(wipe_line);
}

void Progress::update(std::uint64_t done, std::uint64_t total, std::string_view detail) {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + (on_terminal_ ? 100ms : 2000ms);

  constexpr std::size_t bar_width = 24;
  std::string line = label_;
  if (total > 0) {
    done = std::min(done, total);
    if (on_terminal_) line += fmt::format(" [{:<{}}]", std::string(done * bar_width / total, '#'), bar_width);
    line += fmt::format(" {:3}%", done * 100 / total);
  }
  line = printable(fmt::format("{}  {}", line, detail));
  if (!on_terminal_) return remark(line);
  write_error_stream(fmt::format("{}{:.{}}", wipe_line, line, terminal_columns() - 1));
}

}  // namespace dendro
