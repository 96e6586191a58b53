#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/result.h"

namespace dendro {

// A new file that only grows, and is read only after a restart, so it goes round the page cache.
//
// A sync that makes a file longer must also commit the file system's own journal, which takes longer than the write.
// So zeros are written ahead of small appends. Readers must expect them after the last append, unless the file was
// closed.
class SyncedFile {
 public:
  // Its name is durable too.
  static Result<SyncedFile> create(const std::filesystem::path& path);
  SyncedFile(SyncedFile&&) = default;
  SyncedFile& operator=(SyncedFile&&) = delete;
  ~SyncedFile();

  // After a failure some of the bytes may be there, and the next call writes over them.
  Status append(std::string_view head, std::string_view bytes);
  std::uint64_t size() const { return size_; }

 private:
  SyncedFile(std::filesystem::path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  bool write_blocks(std::uint64_t place, std::string_view blocks);
  void fill_ahead();

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t written_to_ = 0;  // With the zeros.
  std::string last_block_;        // As much of it as is in use.
};

// Whether these bytes, from that place in a file, have a sector of zeros, as a write does that a power cut tore.
bool has_blank_sector(std::string_view bytes, std::uint64_t place);

Status sync_folder(const std::filesystem::path& folder);

}  // namespace dendro
