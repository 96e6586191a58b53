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

  // Its files are made small enough for a compaction to need no more than `room` bytes of the disk.
  explicit Database(std::filesystem::path path, std::uint64_t room = UINT64_MAX);
  ~Database();

  // Closes it first if it is open, which fails if the leases do not all end soon.
  Status open(bool create);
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

 private:
  bool compaction_is_urgent();
  leveldb::Status open_files(bool create);

  std::filesystem::path path_;
  std::size_t memtable_bytes_;
  std::size_t table_bytes_;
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
