// LevelDB's own RepairDB is not used, because it reads the log without checking its checksums.
#include "storage/engine/leveldb_salvage.h"

#include <leveldb/env.h>
#include <leveldb/write_batch.h>

#include <thread>

#include "base/limits.h"
#include "storage/engine/leveldb_database.h"
#include "storage/engine/leveldb_env.h"

namespace dendro {
namespace {

// A damaged database opens only without paranoid checks, and a compaction would then give bad bytes a fresh checksum.
class NoCompactions final : public leveldb::EnvWrapper {
 public:
  explicit NoCompactions(leveldb::Env& inner) : EnvWrapper(&inner) {}

  leveldb::Status NewWritableFile(const std::string& name, leveldb::WritableFile** file) override {
    if (std::this_thread::get_id() == opener_) return target()->NewWritableFile(name, file);
    return leveldb::Status::NotSupported("no compaction during a salvage");
  }

 private:
  std::thread::id opener_ = std::this_thread::get_id();
};

}  // namespace

Status salvage_rows(const std::filesystem::path& from, const std::filesystem::path& to) {
  const auto files = careful_env([] { return true; });
  NoCompactions env(*files);
  leveldb::Options lenient;
  lenient.env = &env;
  leveldb::DB* opened = nullptr;
  if (const leveldb::Status status = leveldb::DB::Open(lenient, from, &opened); !status.ok()) {
    return error(
        Errc::storage,
        "the database in {} is damaged beyond salvage ({}); move the data folder away, and start the node with --join",
        from.string(), status.ToString());
  }
  const std::unique_ptr<leveldb::DB> damaged(opened);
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
