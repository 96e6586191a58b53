#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "base/result.h"

namespace dendro {

// What a read does with a page that the disk cannot give.
enum class BadPages : bool {
  fail,  // The read is Errc::corrupt.
  blank  // The page reads as zeros, so that a salvage gets all that is around it.
};

// Reads a file of the data folder, and tells a bad sector, which is damage, from any other failure. Any thread may
// call.
class FileReader {
 public:
  // A missing file is Errc::not_found.
  static Result<FileReader> open(const std::filesystem::path& path, BadPages bad_pages);

  // As of when it was opened.
  std::uint64_t size() const { return size_; }
  // Returns how much of `out` it has filled, which is less than all only at the end of the file.
  Result<std::size_t> read(std::uint64_t offset, std::span<char> out) const;
  // The same, for up to `bytes`.
  Status read(std::uint64_t offset, std::size_t bytes, std::string& out) const;

 private:
  FileReader(std::string path, Descriptor file, std::uint64_t size, BadPages bad_pages)
      : path_(std::move(path)), file_(std::move(file)), size_(size), bad_pages_(bad_pages) {}

  std::string path_;
  Descriptor file_;
  std::uint64_t size_;
  BadPages bad_pages_;
};

}  // namespace dendro
