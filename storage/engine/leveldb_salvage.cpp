#include "storage/engine/leveldb_salvage.h"

#include <leveldb/env.h>
#include <leveldb/write_batch.h>

#include <thread>

#include "base/limits.h"
#include "storage/engine/leveldb_database.h"
#include "storage/engine/leveldb_env.h"
#include "storage/engine/leveldb_log.h"

namespace dendro {
namespace {

// A damaged database opens only without paranoid checks, and a compaction would then give bad bytes a fresh checksum.
class NoCompactions final : public leveldb::EnvWrapper {
 public:
  explicit NoCompactions(leveldb::Env& inner) : EnvWrapper(&inner) {}

  leveldb::Status NewWritableFile(const std::string& name, leveldb::WritableFile** file) override {
    if (std::this_thread::get_id() != opener_) return leveldb::Status::NotSupported("no compaction during a salvage");
    static_cast<void>(target()->RemoveFile(name));  // It may be a link to a file of the damaged database.
    return target()->NewWritableFile(name, file);
  }

 private:
  std::thread::id opener_ = std::this_thread::get_id();
};

bool is_log(const std::filesystem::path& file) { return file.extension() == ".log"; }

// LevelDB never changes a file of rows that it finds, so links to them make a copy that it may open and tidy.
void link_files(const std::filesystem::path& from, const std::filesystem::path& to, bool logs) {
  std::error_code missed;  // A file that is left out is one more that the salvage lacks.
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(from, missed)) {
    const std::filesystem::path name = file.path().filename();
    if (is_log(name) == logs && name != "LOCK") std::filesystem::create_hard_link(file, to / name, missed);
  }
}

Result<std::unique_ptr<leveldb::DB>> open_damaged(const std::filesystem::path& from,
                                                  const std::filesystem::path& scratch, leveldb::Env& env) {
  leveldb::Options options;
  options.env = &env;
  leveldb::DB* opened = nullptr;
  link_files(from, scratch, false);
  const Status manifest = check_logs(scratch);
  link_files(from, scratch, true);
  leveldb::Status status = manifest ? leveldb::DB::Open(options, scratch, &opened) : status_of(manifest.error());
  if (status.IsCorruption() || status.IsNotFound()) {
    // The list of tables is damaged, and RepairDB makes one from the tables. It is kept from the logs, as it would read
    // them without checking their checksums.
    static_cast<void>(leveldb::DestroyDB(scratch, options));
    static_cast<void>(env.CreateDir(scratch));
    link_files(from, scratch, false);
    leveldb::Options checked = options;
    checked.paranoid_checks = true;
    status = leveldb::RepairDB(scratch, checked);
    link_files(from, scratch, true);
    if (status.ok()) status = leveldb::DB::Open(options, scratch, &opened);
  }
  if (status.ok()) return std::unique_ptr<leveldb::DB>(opened);
  return error(
      Errc::storage,
      "the database in {} is damaged beyond salvage ({}); move the data folder away, and start the node with --join",
      from.string(), status.ToString());
}

}  // namespace

Status salvage_rows(const std::filesystem::path& from, const std::filesystem::path& scratch,
                    const std::filesystem::path& to) {
  DiskTimes unused;
  CompactionGate open_gate;
  const auto files = careful_env({}, open_gate, unused, BadPages::blank);
  NoCompactions env(*files);
  TRY_ASSIGN(const std::unique_ptr<leveldb::DB> damaged, open_damaged(from, scratch, env));
  const std::unique_ptr<leveldb::Iterator> rows(damaged->NewIterator(checked_reads(false)));

  Database fresh(to);
  TRY(fresh.open(true));
  TRY_ASSIGN(const auto target, fresh.lease());
  for (rows->SeekToFirst(); rows->Valid();) {  // The iterator steps over a bad block.
    leveldb::WriteBatch batch;
    for (; rows->Valid() && batch.ApproximateSize() < limits::commit_bytes; rows->Next())
      batch.Put(rows->key(), rows->value());
    if (const leveldb::Status status = target->Write(synced_writes(), &batch); !status.ok())
      return fresh.describe(status);
  }
  return ok;
}

}  // namespace dendro
