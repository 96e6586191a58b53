// The backup file: a chain of checksummed, compressed blocks. See docs/formats.md.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/admin/backups.h"

namespace dendro {

inline constexpr std::string_view backup_type = "application/vnd.dendro.backup";

struct BackupHead {
  std::int64_t begun = 0;  // Nanoseconds since 1970.
  BackupSettings settings;
  DENDRO_FIELDS(begun, settings)

  Level level =
      first_level;  // That a reader must know. It stands before the first block, where any release can read it.
};

// Each call returns the next bytes of the file: begin(), any number of add(), and end().
class BackupWriter {
 public:
  std::string begin(const BackupHead& head);
  std::string add(std::span<const BackupRecord> records);
  std::string end();

 private:
  void append_block(std::string& out, char type, std::string_view content);

  std::uint64_t checksum_ = 0;
  std::uint64_t records_ = 0;
};

// Reads a file that arrives in pieces, and holds one block at a time. Safe on any bytes. It checks the file's framing;
// inspect_record() checks what a record holds.
class BackupReader {
 public:
  struct Visitor {
    std::function<Status(BackupHead)> head;
    std::function<Status(std::vector<BackupRecord>)> records;
  };

  explicit BackupReader(Visitor visitor) : visitor_(std::move(visitor)) {}

  // Feed it no more after a failure. The visitor's own failures are passed on as they are.
  Status feed(std::string_view bytes);
  // Only if this succeeds was the file whole.
  Status finish() const;
  // How many bytes to feed so that no more than one block is visited.
  std::size_t wanted() const;
  // All blocks so far, uncompressed.
  std::uint64_t content_bytes() const { return content_bytes_; }

 private:
  enum class Next : std::uint8_t { signature, head, records, nothing };

  // Each returns how much of `input` it used, which is nothing if it needs more.
  Result<std::size_t> take_signature(std::string_view input);
  Result<std::size_t> take_block(std::string_view input);
  Status visit(char type, std::string_view content);
  Error damaged(std::string_view cause) const;

  Visitor visitor_;
  Next next_ = Next::signature;
  Level level_ = first_level;
  std::string pending_;
  std::uint64_t offset_ = 0;  // In the file, of the first byte that has not been used.
  std::uint64_t checksum_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t content_bytes_ = 0;
};

}  // namespace dendro
