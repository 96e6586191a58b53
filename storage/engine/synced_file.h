#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/descriptor.h"
#include "base/result.h"

namespace dendro {

// A new file that only grows, and is read only after a restart. So what is synced does not stay in the page cache.
class SyncedFile {
 public:
  // Its name is durable too.
  static Result<SyncedFile> create(const std::filesystem::path& path);

  // After a failure some of the bytes may be there, and the next call writes over them.
  Status append(std::string_view head, std::string_view bytes);
  std::uint64_t size() const { return size_; }

 private:
  SyncedFile(std::filesystem::path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t cached_from_ = 0;
};

Status sync_folder(const std::filesystem::path& folder);

}  // namespace dendro
