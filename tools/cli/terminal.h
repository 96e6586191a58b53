// Results go to standard output, and progress and remarks to standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// Writes to standard output, unbuffered. Fails if the disk is full. A closed pipe ends the process, as for any tool.
Status print(std::string_view text);
// Writes a line to standard error.
void remark(std::string_view line);
bool output_is_terminal();

// Control characters as escapes, so that users' text cannot drive the terminal.
std::string printable(std::string_view text);
// In quotes, if a shell needs them.
std::string shell_word(std::string_view text);
// "1.5 MiB" and "126,144,000".
std::string bytes_text(std::uint64_t bytes);
std::string count_text(std::uint64_t count);

// Aligned columns under a header. A column of numbers is aligned to the right.
class Table {
 public:
  explicit Table(std::vector<std::string> header) : rows_{std::move(header)} {}
  // Requires a cell for each column.
  void add(std::vector<std::string> row);
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

// A bar on a terminal, which is wiped at the end; elsewhere, a line every few seconds. Any thread may update it.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // A total of zero is unknown. Calls that come too fast to be read are dropped.
  void update(std::uint64_t done, std::uint64_t total, std::string_view detail);

 private:
  std::string label_;
  bool on_terminal_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace dendro
