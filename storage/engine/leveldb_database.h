#pragma once

#include <leveldb/db.h>
#include <leveldb/env.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/result.h"
#include "storage/engine/compaction_gate.h"
#include "storage/engine/disk_watch.h"
#include "storage/engine/stopwatch.h"

namespace dendro {

inline leveldb::Slice slice_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

inline leveldb::ReadOptions checked_reads(bool fill_cache) {
  leveldb::ReadOptions options;
  options.fill_cache = fill_cache;
  options.verify_checksums = true;
  return options;
}

inline leveldb::WriteOptions synced_writes() {
  leveldb::WriteOptions options;
  options.sync = true;
  return options;
}

// A LevelDB database that can be closed and opened again while other threads use it.
class Database {
 public:
  // Keeps the database open.
  struct Release {
    Database* database = nullptr;
    void operator()(leveldb::DB*) const;
  };
  using Lease = std::unique_ptr<leveldb::DB, Release>;

  // With `disk`, which must outlast it, its files are made small enough for most compactions to fit in the reserve.
  explicit Database(std::filesystem::path path, DiskWatch* disk = nullptr);
  ~Database();

  enum class Compactions : std::uint8_t { run, wait };
  // Closes it first if it is open, which fails if the leases do not all end soon.
  Status open(bool create, Compactions compactions = Compactions::run);
  void let_compactions_run() { gate_.open(); }
  // True if a thread waits for a compaction, or writes soon will. Only for the thread that opens it.
  bool awaits_compaction();
  // Waits while it is being opened, and fails if that did.
  Result<Lease> lease();
  // Requires a status that is not ok().
  Error describe(const leveldb::Status& status);
  // Fails once describe() has been given a corruption.
  Status intact() const;
  // While any thread is counted here, compactions run at full speed.
  std::atomic<int> hurrying = 0;
  // It times the reads of tables. Whoever commits times that.
  DiskTimes times;
  Stopwatch writes;  // Of whole writes, with their waits for compactions. It tells nothing of the disk.

 private:
  bool compaction_is_urgent();
  void close();
  leveldb::Status open_files(bool create);

  std::filesystem::path path_;
  std::size_t memtable_bytes_;
  std::size_t table_bytes_;
  CompactionGate gate_;
  std::unique_ptr<leveldb::Env> env_;
  std::unique_ptr<leveldb::Cache> blocks_;
  std::unique_ptr<const leveldb::FilterPolicy> filter_;

  mutable std::mutex damage_mutex_;
  std::optional<Error> damage_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<leveldb::DB*> running_ = nullptr;  // For its compactions, which it waits for when it closes.
  std::unique_ptr<leveldb::DB> db_;
  leveldb::Status opened_;
  std::size_t leases_ = 0;
  bool opening_ = false;
};

}  // namespace dendro
