// Never takes a LevelDB snapshot: with one held, a compaction in version 1.23 can bring deleted rows back.
#include "storage/engine/leveldb_engine.h"

#include <fcntl.h>
#include <leveldb/write_batch.h>
#include <spdlog/spdlog.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "base/descriptor.h"
#include "base/limits.h"
#include "storage/engine/data_folder.h"
#include "storage/engine/file_journal.h"
#include "storage/engine/head_filter.h"
#include "storage/engine/leveldb_database.h"
#include "storage/engine/row_cache.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t row_cache_bytes = 64 * limits::mib;
constexpr std::size_t bulk_changes = 1024;            // Such a batch would push out the rows that are in use.
constexpr std::size_t group_bytes = 8 * limits::mib;  // A group of batches takes no more once it has this much.
// Kept free for compactions and for the writes that make room: a twentieth of the disk, within these bounds.
constexpr std::uint64_t reserve_bytes_min = 16 * limits::mib;
constexpr std::uint64_t reserve_bytes_max = 256 * limits::mib;
// A deletion does not say how much it frees. This is about a chunk's size.
constexpr std::uint64_t deleted_row_bytes = 16 * limits::kib;
constexpr std::uint64_t deleted_rows_min = 16;
constexpr std::chrono::seconds reclaim_interval{2};
constexpr int rest_per_reclaim = 20;
constexpr std::chrono::milliseconds watch_interval{250};

leveldb::Slice slice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }
std::string_view view(leveldb::Slice bytes) { return {bytes.data(), bytes.size()}; }
bool is_cached(std::string_view key) { return key.starts_with(head_row_prefix); }

leveldb::ReadOptions checked_reads(bool fill_cache) {
  leveldb::ReadOptions options;
  options.fill_cache = fill_cache;
  options.verify_checksums = true;
  return options;
}

leveldb::WriteOptions synced_writes() {
  leveldb::WriteOptions options;
  options.sync = true;
  return options;
}

// False if it was stopped.
bool sleep_unless_stopped(const std::stop_token& stop, std::chrono::nanoseconds pause) {
  std::mutex unshared;
  std::unique_lock idle(unshared);
  return !std::condition_variable_any().wait_for(idle, stop, pause, [&] { return stop.stop_requested(); });
}

class LevelDbCursor final : public Cursor {
 public:
  LevelDbCursor(Database& database, Walk walk) : database_(database), lease_(database.lease()) {
    rows_.reset(lease_ ? (*lease_)->NewIterator(checked_reads(walk == Walk::often)) : leveldb::NewEmptyIterator());
  }

  void seek(std::string_view key) override {
    if (!failure_.ok()) return;
    rows_->Seek(slice(key));
    failure_ = rows_->status();
  }
  void next() override {
    rows_->Next();
    failure_ = rows_->status();  // LevelDB steps over a bad block, and may then show rows that it had hidden.
  }
  bool valid() const override { return failure_.ok() && rows_->Valid(); }
  std::string_view key() const override { return view(rows_->key()); }
  std::string_view value() const override { return view(rows_->value()); }
  Status status() const override {
    if (!lease_) return lease_.error();
    if (!failure_.ok()) return database_.describe(failure_);
    return ok;
  }

 private:
  Database& database_;
  Result<Database::Lease> lease_;
  std::unique_ptr<leveldb::Iterator> rows_;
  leveldb::Status failure_;
};

class LevelDbEngine final : public Engine {
 public:
  LevelDbEngine(const fs::path& folder, Descriptor locked_folder)
      : folder_(folder), locked_folder_(std::move(locked_folder)), database_(folder / "db") {}

  Status open(bool create) {
    TRY(database_.open(create));
    measure_space();
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    reclaimer_ = std::jthread([this](const std::stop_token& stop) {
      heads_.learn(*this, stop);
      reclaim(stop);
    });
    return ok;
  }

  Result<Row> get(std::string_view key) override {
    if (heads_.rules_out(key)) return Row();
    RowCache::Lookup cached;
    if (is_cached(key)) cached = cache_.find(key);
    if (cached.row) return std::move(*cached.row);

    TRY_ASSIGN(const auto db, database_.lease());
    std::string value;
    const leveldb::Status status = db->Get(checked_reads(is_cached(key)), slice(key), &value);
    if (!status.ok() && !status.IsNotFound()) return database_.describe(status);
    Row row = status.ok() ? std::make_shared<const std::string>(std::move(value)) : nullptr;
    if (is_cached(key)) cache_.fill(key, row, cached.ticket);
    return row;
  }

  std::optional<Row> peek(std::string_view key) override {
    if (!is_cached(key)) return std::nullopt;
    std::optional<Row> row = cache_.find(key).row;
    return !row && heads_.rules_out(key) ? std::optional(Row()) : row;
  }

  std::unique_ptr<Cursor> cursor(Walk walk) override { return std::make_unique<LevelDbCursor>(database_, walk); }

  // The caller at the front of the queue writes for those behind it.
  Status commit(const Batch& batch) override {
    Committer self{batch};
    std::unique_lock lock(mutex_);
    if (batch.basis && batch.basis != recoveries_) return error(Errc::storage, "the database has just been reopened");
    committers_.push_back(&self);
    self.turn.wait(lock, [&] { return self.outcome || committers_.front() == &self; });
    if (self.outcome) return std::move(*self.outcome);

    const std::vector<const Batch*> group = next_group();
    Status outcome = failure_ ? Status(*failure_) : ok;
    if (outcome) {
      lock.unlock();
      outcome = write(group);
      lock.lock();
      if (!outcome) stop_writing(outcome.error());
    }
    for (std::size_t left = group.size(); left > 0; --left) {
      committers_.front()->outcome = outcome;
      committers_.front()->turn.notify_one();
      committers_.pop_front();
    }
    if (!committers_.empty()) committers_.front()->turn.notify_one();
    return outcome;
  }

  Journal& journal() override { return journal_; }
  std::uint64_t recoveries() const override { return recoveries_; }

  Status intact() const override { return database_.intact(); }
  bool salvaged() const override { return salvaged_; }

  Status mark_mended() override {
    if (unlinkat(locked_folder_.get(), salvaged_mark, 0) != 0 && errno != ENOENT) {
      return error(Errc::storage, "cannot remove {}: {}", (folder_ / salvaged_mark).string(), system_message());
    }
    salvaged_ = false;
    return ok;
  }

  Status accepts_writes() override {
    if (failed_) {
      const std::lock_guard lock(mutex_);
      if (failure_) return *failure_;
    }
    if (!nearly_full_) return ok;
    return error(Errc::storage, "the disk that holds {} is nearly full", folder_.string());
  }

  std::uint64_t size(std::string_view from, std::string_view to) override {
    const leveldb::Range range(slice(from), slice(to));
    std::uint64_t bytes = 0;
    if (const auto db = database_.lease()) (*db)->GetApproximateSizes(&range, 1, &bytes);
    // That leaves out the newest data, which is only in logs. They are counted whole, as ranges asked for are wide.
    std::error_code gone;
    for (const auto& [folder, extension] : {std::pair(folder_ / "db", ".log"), {folder_, FileJournal::extension}}) {
      for (const fs::directory_entry& file : fs::directory_iterator(folder, gone)) {
        const std::uintmax_t logged = file.path().extension() == extension ? file.file_size(gone) : 0;
        bytes += gone ? 0 : logged;
        gone.clear();
      }
    }
    return bytes;
  }

  // CompactRange rewrites the deepest tables only where a table above overlaps them, and a memtable may be flushed
  // straight to the deepest level. So it flushes first, and then lays a table over the whole range.
  void compact() override {
    const auto compact_range = [&](const leveldb::Slice* end) {
      if (const auto db = database_.lease(); db && !failed_) (*db)->CompactRange(nullptr, end);
    };
    deleted_rows_ = 0;
    ++database_.hurrying;
    const leveldb::Slice nothing;
    compact_range(&nothing);
    Batch extremes;
    extremes.erase(std::string(1, '\0'));
    extremes.erase("\xff");
    if (commit(extremes)) compact_range(nullptr);
    --database_.hurrying;
  }

 private:
  struct Committer {
    const Batch& batch;
    std::optional<Status> outcome;
    std::condition_variable turn;
  };

  std::vector<const Batch*> next_group() const {
    std::vector<const Batch*> group;
    std::size_t bytes = 0;
    for (const Committer* committer : committers_) {
      if (bytes >= group_bytes) break;
      group.push_back(&committer->batch);
      for (const auto& [key, value] : committer->batch.changes) bytes += key.size() + (value ? value->size() : 0);
    }
    return group;
  }

  Status write(const std::vector<const Batch*>& group) {
    leveldb::WriteBatch merged;
    for (const Batch* batch : group) {
      for (const auto& [key, value] : batch->changes) {
        value ? merged.Put(key, *value) : merged.Delete(key);
        if (value) heads_.add(key);
      }
    }
    TRY_ASSIGN(const auto db, database_.lease());
    if (const leveldb::Status status = db->Write(synced_writes(), &merged); !status.ok()) {
      return Error{Errc::storage, database_.describe(status).message};
    }
    for (const Batch* batch : group) {
      for (const auto& [key, value] : batch->changes) {
        if (is_cached(key)) cache_.update(key, value, batch->changes.size() < bulk_changes);
        if (!value) ++deleted_rows_;
      }
    }
    unmeasured_bytes_ += merged.ApproximateSize();
    if (unmeasured_bytes_ >= reserve_bytes_min / 8) {
      unmeasured_bytes_ = 0;
      measure_space();
    }
    return ok;
  }

  // After a failed append LevelDB would take further writes, and lose them at the next start.
  void stop_writing(const Error& failure) {
    spdlog::error("{}; no more is written until it has been reopened", failure.message);
    failure_ = failure;
    failed_ = true;
  }

  void measure_space() {
    struct statvfs disk {};
    if (fstatvfs(locked_folder_.get(), &disk) != 0 || disk.f_blocks == 0) return;
    const std::uint64_t capacity = std::uint64_t{disk.f_blocks} * disk.f_frsize;
    nearly_full_ =
        std::uint64_t{disk.f_bavail} * disk.f_frsize < std::clamp(capacity / 20, reserve_bytes_min, reserve_bytes_max);
  }

  // Reopening writes the log out as a table, and if that fails, reads fail too. So the disk is tried first.
  bool disk_works() const {
    const char* name = "probe";
    const std::string filler(limits::mib, '\0');
    const Descriptor file(openat(locked_folder_.get(), name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    unlinkat(locked_folder_.get(), name, 0);
    return file && ::write(file.get(), filler.data(), filler.size()) == std::ssize(filler) &&
           fdatasync(file.get()) == 0;
  }

  void watch(const std::stop_token& stop) {
    for (auto pause = watch_interval; sleep_unless_stopped(stop, pause);) {
      measure_space();
      const bool recovered = !failed_ || nearly_full_ || (disk_works() && reopen());
      pause = recovered ? watch_interval : std::min(2 * pause, 16 * watch_interval);
    }
  }

  // LevelDB compacts only as it is written to, so what an erase deleted could stay for good. Once the
  // deletions pause, and may amount to a quarter of the database, this gives their space back.
  void reclaim(const std::stop_token& stop) {
    std::uint64_t seen = 0;
    for (std::chrono::nanoseconds pause = reclaim_interval; sleep_unless_stopped(stop, pause);) {
      const auto begun = std::chrono::steady_clock::now();
      const std::uint64_t deleted = deleted_rows_;
      const bool paused = std::exchange(seen, deleted) == deleted;
      if (paused && deleted >= deleted_rows_min && 4 * deleted * deleted_row_bytes >= size({}, "\xff")) compact();
      pause = reclaim_interval + rest_per_reclaim * (std::chrono::steady_clock::now() - begun);
    }
  }

  bool reopen() {
    if (const Status opened = database_.open(false); !opened) {
      spdlog::error("cannot reopen yet: {}", opened.error().message);
      return false;
    }
    cache_.clear();  // The write that failed may have turned up.
    spdlog::info("reopened the database in {}", folder_.string());
    const std::lock_guard lock(mutex_);
    ++recoveries_;
    failure_.reset();
    failed_ = false;
    return true;
  }

  fs::path folder_;
  Descriptor locked_folder_;
  Database database_;
  RowCache cache_{row_cache_bytes};
  HeadFilter heads_;
  std::size_t unmeasured_bytes_ = 0;  // Belongs to the front committer.
  std::atomic<std::uint64_t> recoveries_ = 0;
  std::atomic<bool> salvaged_ = faccessat(locked_folder_.get(), salvaged_mark, F_OK, 0) == 0;
  FileJournal journal_{folder_, salvaged_};
  std::atomic<std::uint64_t> deleted_rows_ = 0;  // Since the last compact().
  std::atomic<bool> nearly_full_ = false;
  std::atomic<bool> failed_ = false;  // Whether failure_ is set, for those who do not hold the mutex.

  std::mutex mutex_;
  std::deque<Committer*> committers_;
  std::optional<Error> failure_;

  std::jthread watcher_;
  std::jthread reclaimer_;
};

}  // namespace

Result<std::unique_ptr<Engine>> open_leveldb(const fs::path& folder, bool create, bool damaged) {
  TRY_ASSIGN(Descriptor locked, lock_data_folder(folder, create, damaged));
  auto engine = std::make_unique<LevelDbEngine>(folder, std::move(locked));
  TRY(engine->open(create));
  return std::unique_ptr<Engine>(std::move(engine));
}

}  // namespace dendro
