// Never takes a LevelDB snapshot: with one held, a compaction in version 1.23 can bring deleted rows back.
#include "storage/engine/leveldb_engine.h"

#include <fcntl.h>

#include <atomic>
#include <thread>

#include "base/descriptor.h"
#include "storage/engine/data_folder.h"
#include "storage/engine/file_journal.h"
#include "storage/engine/prober.h"
#include "storage/engine/reclaimer.h"
#include "storage/engine/reopener.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

std::string_view view(leveldb::Slice bytes) { return {bytes.data(), bytes.size()}; }

class LevelDbCursor final : public Cursor {
 public:
  LevelDbCursor(Database& database, Walk walk) : database_(database), lease_(database.lease()) {
    rows_.reset(lease_ ? (*lease_)->NewIterator(checked_reads(walk == Walk::often)) : leveldb::NewEmptyIterator());
  }

  void seek(std::string_view key) override {
    if (!failure_.ok()) return;
    rows_->Seek(slice_of(key));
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

// Joins the classes that do the work into an Engine, and owns the threads of those that work by themselves.
class LevelDbEngine final : public Engine {
 public:
  LevelDbEngine(const fs::path& folder, Descriptor locked_folder)
      : folder_(folder), locked_folder_(std::move(locked_folder)) {}

  Status open(bool create) {
    TRY(database_.open(create, Database::Compactions::wait));  // The Reopener lets them run.
    disk_.measure();
    reopening_ = std::jthread([this](const std::stop_token& stop) { reopener_.run(stop); });
    reclaiming_ = std::jthread([this](const std::stop_token& stop) {
      rows_.learn_heads(*this, stop);
      reclaimer_.run(*this, stop);
    });
    probing_ = std::jthread(
        [this](const std::stop_token& stop) { probe_slow_disk(folder_ / "db", database_.times, commits_, stop); });
    return ok;
  }

  Result<Row> get(std::string_view key) override { return rows_.get(key); }
  std::optional<Row> peek(std::string_view key) override { return rows_.peek(key); }
  std::unique_ptr<Cursor> cursor(Walk walk) override { return std::make_unique<LevelDbCursor>(database_, walk); }
  Status commit(const Batch& batch) override { return commits_.commit(batch); }
  Journal& journal() override { return journal_; }
  std::uint64_t recoveries() const override { return commits_.recoveries(); }
  void compact() override { reclaimer_.compact(); }
  DiskCondition condition() const override {
    return {.sync_delay = std::max(database_.times.syncs.delay(), database_.times.backlog.delay()),
            .read_delay = database_.times.reads.delay(),
            .nearly_full = disk_.nearly_full(),
            .failing = commits_.stopped()};
  }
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
    TRY(commits_.status());
    if (!disk_.nearly_full()) return ok;
    return error(Errc::storage, "the disk that holds {} is nearly full", folder_.string());
  }

  std::uint64_t size(std::string_view from, std::string_view to) override {
    const leveldb::Range range(slice_of(from), slice_of(to));
    std::uint64_t bytes = 0;
    if (const auto db = database_.lease()) (*db)->GetApproximateSizes(&range, 1, &bytes);
    // That leaves out the newest data, which is only in LevelDB's log and in the journal. Those are counted whole, as
    // the ranges asked for are wide.
    return bytes + size_of_files(folder_ / "db", ".log") + size_of_files(folder_, FileJournal::extension);
  }

 private:
  fs::path folder_;
  Descriptor locked_folder_;
  std::atomic<bool> salvaged_ = faccessat(locked_folder_.get(), salvaged_mark, F_OK, 0) == 0;
  DiskWatch disk_{locked_folder_};
  Database database_{folder_ / "db", &disk_};
  CachedRows rows_{database_};
  GroupCommit commits_{rows_, disk_};
  FileJournal journal_{folder_, salvaged_, commits_, disk_, database_.times.syncs};
  Reopener reopener_{folder_, database_, rows_, disk_, commits_};
  Reclaimer reclaimer_{database_, rows_.garbage, disk_, commits_};
  // Last, so that they stop before what they use is destroyed.
  std::jthread reopening_;
  std::jthread reclaiming_;
  std::jthread probing_;
};

}  // namespace

Result<std::unique_ptr<Engine>> open_leveldb(const fs::path& folder, bool create, const SalvageCheck& salvage) {
  TRY_ASSIGN(Descriptor locked, lock_data_folder(folder, create, salvage));
  auto engine = std::make_unique<LevelDbEngine>(folder, std::move(locked));
  TRY(engine->open(create));
  return std::unique_ptr<Engine>(std::move(engine));
}

}  // namespace dendro
