// Writing files on the client's disk.
#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/result.h"

namespace dendro {

// "cannot VERB NAME: " and what errno says.
Error cannot(std::string_view verb, const std::string& name);
Status write_all(int file, std::string_view bytes, const std::string& name);

// A file that only its owner can read, and that gets its name only when it is whole and synced.
class PendingFile {
 public:
  PendingFile() = default;
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // Refuses a path that holds anything but an empty file, or with `overwrite` any file.
  Status create(const std::string& path, bool overwrite);
  Status write(std::string_view bytes);
  Status publish(bool public_to_read = false);

 private:
  std::string path_;
  std::string partial_;
  Descriptor file_;
};

}  // namespace dendro
