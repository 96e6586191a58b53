// What `ingest --watch` remembers of each file. To lose it costs only time, as it is harmless to read a file again.
#pragma once

#include <filesystem>
#include <map>

#include "tools/sensors/file_loader.h"

namespace dendro {

// How a file looks from outside.
struct FileLook {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t created = 0;  // Tells it from an earlier file of that inode. Zero if the file system does not say.
  DENDRO_FIELDS(device, inode, size, modified, created)
  bool operator==(const FileLook&) const = default;

  // Empty if it is gone.
  static std::optional<FileLook> of(const std::string& path);
};

// Where to go on in a file that grows.
struct Bookmark {
  std::uint64_t offset = 0;  // After a line's end. Zero to read all again.
  std::uint64_t digest = 0;  // Of the bytes at the file's start and before the offset.
  std::string known_text;
  std::uint64_t next_line = 0;
  std::string serial;
  std::string zone;
  DateOrder date_order = DateOrder::unknown;
  std::uint8_t decimal_mark = 0;
  DENDRO_FIELDS(offset, digest, known_text, next_line, serial, zone, date_order, decimal_mark)

  // After the last line that ends before `size`. The default if the file cannot be read on from there.
  static Bookmark after_lines(const std::string& path, std::uint64_t size, const ReadOptions& sequel);
  // False if the file has been rewritten.
  bool holds_in(const std::string& path) const;
  void apply_to(ReadOptions& options) const;
};

struct WatchedFile {
  FileLook look;  // When it was last read.
  Bookmark bookmark;
  std::string first_path;
  std::uint64_t profiles = 0;  // A digest of those that there were, if a change to them may mend it.
  bool is_settled = false;     // It has been read to its end, and what failed has been told.
  DENDRO_FIELDS(look, bookmark, first_path, profiles, is_settled)
};

using WatchedFiles = std::map<std::string, WatchedFile>;  // By path.

// None if the file is absent or damaged.
WatchedFiles load_watched(const std::filesystem::path& state);
Status save_watched(const std::filesystem::path& state, const WatchedFiles& files);

}  // namespace dendro
