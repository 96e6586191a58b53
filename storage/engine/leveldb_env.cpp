#include "storage/engine/leveldb_env.h"

#include <fcntl.h>

#include "base/descriptor.h"
#include "base/limits.h"
#include "storage/engine/synced_file.h"

namespace dendro {
namespace {

leveldb::Status failure_of(const std::string& path) { return leveldb::Status::IOError(path, system_message()); }

class TableFile final : public leveldb::RandomAccessFile {
 public:
  TableFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t size, leveldb::Slice* result, char* scratch) const override {
    const ssize_t got = pread(file_.get(), scratch, size, static_cast<off_t>(offset));
    *result = leveldb::Slice(scratch, std::max<ssize_t>(got, 0));
    return got < 0 ? failure_of(path_) : leveldb::Status::OK();
  }

 private:
  std::string path_;
  Descriptor file_;
};

leveldb::Status status_of(const Status& status) {
  return status ? leveldb::Status::OK() : leveldb::Status::IOError(status.error().message);
}

// Every write to the database is synced, so nothing need reach the file before that.
class LogFile final : public leveldb::WritableFile {
 public:
  explicit LogFile(SyncedFile file) : file_(std::move(file)) {}

  leveldb::Status Append(const leveldb::Slice& bytes) override {
    unwritten_.append(bytes.data(), bytes.size());
    return leveldb::Status::OK();
  }
  leveldb::Status Flush() override { return leveldb::Status::OK(); }
  leveldb::Status Close() override { return leveldb::Status::OK(); }
  leveldb::Status Sync() override {
    const Status appended = file_.append({}, unwritten_);
    unwritten_.clear();
    if (unwritten_.capacity() > 2 * limits::commit_bytes) unwritten_.shrink_to_fit();
    return status_of(appended);
  }

 private:
  SyncedFile file_;
  std::string unwritten_;
};

class CarefulEnv final : public leveldb::EnvWrapper {
 public:
  CarefulEnv() : EnvWrapper(leveldb::Env::Default()) {}

  leveldb::Status NewRandomAccessFile(const std::string& path, leveldb::RandomAccessFile** result) override {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    *result = nullptr;
    if (!file) return failure_of(path);
    *result = new TableFile(path, std::move(file));
    return leveldb::Status::OK();
  }

  leveldb::Status NewWritableFile(const std::string& path, leveldb::WritableFile** result) override {
    if (!path.ends_with(".log")) return target()->NewWritableFile(path, result);
    auto file = SyncedFile::create(path);
    *result = file ? new LogFile(std::move(*file)) : nullptr;
    return status_of(file ? Status(ok) : file.error());
  }

  leveldb::Status RenameFile(const std::string& from, const std::string& to) override {
    const leveldb::Status status = target()->RenameFile(from, to);
    return status.ok() ? status_of(sync_folder(std::filesystem::path(to).parent_path())) : status;
  }
};

}  // namespace

leveldb::Env* careful_env() {
  static CarefulEnv env;
  return &env;
}

}  // namespace dendro
