#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "formats/input/archive/parts.h"

namespace dendro {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// A file, standard input for "-", or a part of an archive. Errors leave the name to the caller.
class InputFile {
 public:
  // If it must be read `twice` and is a pipe, what is read is kept in a temporary file.
  static Result<InputFile> open(const std::string& path, bool twice);
  static Result<InputFile> of_part(const InputPart& part);

  // Zero if unknown.
  std::uint64_t size() const { return size_; }
  bool is_pipe() const { return is_pipe_; }
  // Returns how many bytes were read: none only at the end.
  Result<std::size_t> read(std::span<char> buffer);
  // The first bytes, which are still to be read: `enough`, but of a pipe only those that have come.
  Result<std::string_view> peek(std::size_t enough);
  // If it is a zip archive or a workbook, reads it whole and returns its parts. Else it returns none.
  Result<std::vector<InputPart>> parts(const ReadOptions& options, std::vector<OpenQuestion>& open);

  // Reading then gives the same bytes again, even if the file has grown.
  Status rewind();
  // For a file of which nothing has been read.
  void choose_range(std::uint64_t from, std::uint64_t to);
  // Lets read() of a slow pipe return source_pauses twice a second, and end once `stop` can be read.
  void pause_when_slow(int stop) { stop_ = stop; }

 private:
  InputFile() = default;
  Result<std::size_t> read_fresh(std::span<char> buffer);
  bool pauses();

  Descriptor file_;
  File copy_{nullptr, std::fclose};
  std::function<Result<ByteSource>()> open_part_;
  ByteSource part_;
  std::string peeked_;
  bool is_pipe_ = false;
  std::uint64_t size_ = 0;
  off_t start_ = 0;
  std::uint64_t read_ = 0;
  std::uint64_t limit_ = UINT64_MAX;

  int stop_ = -1;
  bool was_stopped_ = false;
  std::uint64_t read_at_pause_ = 0;
  std::chrono::steady_clock::time_point next_pause_;
};

}  // namespace dendro
