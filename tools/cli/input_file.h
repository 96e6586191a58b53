#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "base/result.h"

namespace dendro {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// A file, or standard input for "-". Errors leave the name to the caller.
class InputFile {
 public:
  // If it must be read `twice` and is a pipe, what is read is kept in a temporary file.
  static Result<InputFile> open(const std::string& path, bool twice);

  // Zero if unknown.
  std::uint64_t size() const { return size_; }
  // Returns how many bytes were read: none only at the end.
  Result<std::size_t> read(std::span<char> buffer);
  // Reading then gives the same bytes again, even if the file has grown.
  Status rewind();
  void end_after(std::uint64_t bytes) { limit_ = bytes; }

 private:
  explicit InputFile(File file) : file_(std::move(file)) {}

  File file_;
  File copy_{nullptr, std::fclose};
  std::uint64_t size_ = 0;
  off_t start_ = 0;
  std::uint64_t read_ = 0;
  std::uint64_t limit_ = UINT64_MAX;
};

}  // namespace dendro
