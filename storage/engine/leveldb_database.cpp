#include "storage/engine/leveldb_database.h"

#include <leveldb/cache.h>
#include <leveldb/filter_policy.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/limits.h"
#include "storage/engine/leveldb_env.h"
#include "storage/engine/leveldb_log.h"

namespace dendro {
namespace {

constexpr std::size_t block_cache_bytes = 16 * limits::mib;
// There are two while one is being flushed. A smaller one makes compactions take more from small writes.
constexpr std::size_t memtable_bytes_max = 32 * limits::mib;
constexpr std::size_t table_bytes_max = 8 * limits::mib;
constexpr std::size_t urgent_tables = 3;
constexpr int bloom_bits_per_key = 10;
constexpr std::chrono::milliseconds lease_wait{500};

// Each open table also keeps its index and filter in memory.
int open_tables_max() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur / 4, 1000));
}

std::uint64_t room_on(const DiskWatch* disk) { return disk == nullptr ? UINT64_MAX : disk->reserve_bytes(); }

std::uint64_t figure_of(leveldb::DB& db, const char* property) {
  std::string number;
  return db.GetProperty(property, &number) ? std::stoull(number) : 0;
}

}  // namespace

void Database::Release::operator()(leveldb::DB*) const {
  const std::lock_guard lock(database->mutex_);
  if (--database->leases_ == 0 && database->opening_) database->changed_.notify_all();
}

// A compaction writes its output before it deletes its input, which is up to a dozen memtables, or about as many
// tables.
Database::Database(std::filesystem::path path, DiskWatch* disk)
    : path_(std::move(path)),
      memtable_bytes_(std::clamp<std::uint64_t>(room_on(disk) / 16, limits::mib, memtable_bytes_max)),
      table_bytes_(std::clamp<std::uint64_t>(room_on(disk) / 64, limits::mib, table_bytes_max)),
      env_(careful_env({.urgent = [this] { return compaction_is_urgent(); },
                        .out_of_space = [disk] { return disk != nullptr && disk->drop_ballast_if_spent(); }},
                       gate_, times, BadPages::fail)),
      blocks_(leveldb::NewLRUCache(block_cache_bytes)),
      filter_(leveldb::NewBloomFilterPolicy(bloom_bits_per_key)) {}

Database::~Database() {
  INVARIANT(leases_ == 0);
  close();
}

// LevelDB waits for the work that it has asked for, but not until that has left the gate.
void Database::close() {
  running_ = nullptr;
  gate_.unbar();
  db_.reset();
  gate_.bar();
  gate_.unbar();
}

// Writes wait if a second memtable fills before the first is written out.
bool Database::awaits_compaction() {
  leveldb::DB* const db = running_;
  return db == nullptr || hurrying > 0 ||
         figure_of(*db, "leveldb.approximate-memory-usage") > blocks_->TotalCharge() + memtable_bytes_ / 4 * 5;
}

// Writes slow down at eight tables on level 0.
bool Database::compaction_is_urgent() {
  leveldb::DB* const db = running_;
  return db == nullptr || awaits_compaction() || figure_of(*db, "leveldb.num-files-at-level0") >= urgent_tables;
}

leveldb::Status Database::open_files(bool create) {
  if (const Status logs = check_logs(path_); !logs) return status_of(logs.error());
  leveldb::Options options;
  options.create_if_missing = create;
  options.paranoid_checks = true;
  options.env = env_.get();
  options.block_cache = blocks_.get();
  options.filter_policy = filter_.get();
  options.write_buffer_size = memtable_bytes_;
  options.max_file_size = table_bytes_;
  options.max_open_files = open_tables_max();
  leveldb::DB* db = nullptr;
  leveldb::Status opened = leveldb::DB::Open(options, path_, &db);
  db_.reset(db);
  return opened;
}

Status Database::open(bool create, Compactions compactions) {
  std::unique_lock lock(mutex_);
  opening_ = true;
  // Bounded, because a thread with a cursor may be waiting for a second lease.
  const bool unused = changed_.wait_for(lock, lease_wait, [&] { return leases_ == 0; });
  if (unused) {
    close();
    if (compactions == Compactions::wait) gate_.shut();
    opened_ = open_files(create);
    running_ = db_.get();
  }
  opening_ = false;
  changed_.notify_all();
  if (!unused) return error(Errc::unavailable, "the database in {} is still being read", path_.string());
  if (!opened_.ok()) return describe(opened_);
  return ok;
}

Result<Database::Lease> Database::lease() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !opening_; });
  if (!db_) return describe(opened_);
  ++leases_;
  return Lease(db_.get(), Release{this});
}

Error Database::describe(const leveldb::Status& status) {
  if (!status.IsCorruption())
    return error(Errc::storage, "the database in {} failed: {}", path_.string(), status.ToString());
  const std::lock_guard lock(damage_mutex_);
  return damage_.emplace(error(Errc::corrupt, "the database in {} is damaged: {}", path_.string(), status.ToString()));
}

Status Database::intact() const {
  const std::lock_guard lock(damage_mutex_);
  return damage_ ? Status(*damage_) : ok;
}

}  // namespace dendro
