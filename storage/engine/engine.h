// An ordered map of bytes that survives a power cut. Every call may block, except peek(), and any thread may call.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/runtime.h"
#include "storage/engine/journal.h"

namespace dendro {

// A stored value. Null for a row that does not exist.
using Row = std::shared_ptr<const std::string>;

// The first byte of the keys of value heads, which are the only rows that peek() need know.
inline constexpr char head_row_prefix = 'h';

// Changes that happen together or not at all, in this order.
struct Batch {
  struct Change {
    std::string key;
    Row value;  // Null deletes the row.
  };
  std::vector<Change> changes;
  // Engine::recoveries() from before the reads that the changes build on. The commit fails if it has moved since.
  std::optional<std::uint64_t> basis;
  // By the start of their keys: about how many bytes of rows the changes make garbage.
  std::map<std::string, std::uint64_t> freed;

  void put(std::string key, std::string value) {
    changes.push_back({std::move(key), std::make_shared<const std::string>(std::move(value))});
  }
  void erase(std::string key) { changes.push_back({std::move(key), nullptr}); }
};

// Sees the rows as they were when it was made. It pins memory and files, so keep it briefly. Used from one thread.
class Cursor {
 public:
  virtual ~Cursor() = default;
  // Moves to the first row at or after `key`.
  virtual void seek(std::string_view key) = 0;
  virtual void next() = 0;
  // False at the end, and once status() has failed.
  virtual bool valid() const = 0;
  // The views last until the cursor moves.
  virtual std::string_view key() const = 0;
  virtual std::string_view value() const = 0;
  // A cursor that met an unreadable block has not seen all rows: check this after every scan.
  virtual Status status() const = 0;
};

// Whether the rows under a cursor are worth keeping in memory.
enum class Walk : bool { once, often };

// Decides, by the rows that a salvage has saved, whether they may take the place of the damaged database.
using RowGetter = std::function<Result<Row>(std::string_view key)>;
using SalvageCheck = std::function<Status(const RowGetter& saved)>;

// How the disk under an engine is doing.
struct DiskCondition {
  // What a commit and a read have taken lately, or what one that is under way has taken so far, if that is more.
  Duration sync_delay{};
  Duration read_delay{};
  bool nearly_full = false;
  bool failing = false;  // Every commit fails.
};

class Engine {
 public:
  virtual ~Engine() = default;
  virtual Result<Row> get(std::string_view key) = 0;
  // What get() would return, if that is known without waiting for the disk.
  virtual std::optional<Row> peek(std::string_view key) = 0;
  virtual std::unique_ptr<Cursor> cursor(Walk walk) = 0;
  // Returns once the batch is synced, and only then can it be read. Batches that wait together share one sync.
  // After a failure the batch may or may not turn up, once the engine has recovered or at the next start.
  virtual Status commit(const Batch& batch) = 0;
  virtual Journal& journal() = 0;
  // How often it has recovered from a failed commit. Does not block.
  virtual std::uint64_t recoveries() const = 0;
  // Fails while the disk is too full, or too broken, for new data from clients.
  virtual Status accepts_writes() = 0;
  // Does not block.
  virtual DiskCondition condition() const = 0;
  // Fails, for good, once a read or a compaction has met a rotten or unreadable block. Does not block.
  virtual Status intact() const = 0;
  // True from a salvage, which may have lost any rows, until mark_mended(), across restarts. Does not block.
  virtual bool salvaged() const = 0;
  virtual Status mark_mended() = 0;
  // Roughly how much disk the rows in [from, to) take.
  virtual std::uint64_t size(std::string_view from, std::string_view to) = 0;
  // Gives the disk space of deleted rows back. Slow.
  virtual void compact() = 0;
};

}  // namespace dendro
