#include "storage/engine/leveldb_env.h"

#include <fcntl.h>

#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "base/limits.h"
#include "storage/engine/synced_file.h"

namespace dendro {
namespace {

leveldb::Status io_error(const std::string& path) { return leveldb::Status::IOError(path, system_message()); }

class TableFile final : public leveldb::RandomAccessFile {
 public:
  TableFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t size, leveldb::Slice* result, char* scratch) const override {
    const ssize_t got = pread(file_.get(), scratch, size, static_cast<off_t>(offset));
    *result = leveldb::Slice(scratch, std::max<ssize_t>(got, 0));
    return got < 0 ? io_error(path_) : leveldb::Status::OK();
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

// LevelDB flushes a table after each block, which would be a system call for every 4 KiB. And it syncs only at the end,
// which would hold up every commit for as long as the disk takes to write the whole table.
class NewTableFile final : public leveldb::WritableFile {
 public:
  NewTableFile(leveldb::WritableFile* file, const std::function<bool()>& urgent) : file_(file), urgent_(urgent) {}

  leveldb::Status Append(const leveldb::Slice& bytes) override {
    unsynced_ += bytes.size();
    return file_->Append(bytes);
  }
  leveldb::Status Flush() override {
    if (unsynced_ < sync_bytes) return leveldb::Status::OK();
    if (!urgent_()) std::this_thread::sleep_for(rest_per_sync);
    return Sync();
  }
  leveldb::Status Close() override { return file_->Close(); }
  leveldb::Status Sync() override {
    unsynced_ = 0;
    return file_->Sync();
  }

 private:
  static constexpr std::size_t sync_bytes = 512 * limits::kib;
  // Reads alone make LevelDB compact, and at full speed that would take the disk and a core from requests.
  static constexpr std::chrono::milliseconds rest_per_sync{8};

  std::unique_ptr<leveldb::WritableFile> file_;
  const std::function<bool()>& urgent_;
  std::size_t unsynced_ = 0;
};

class CarefulEnv final : public leveldb::EnvWrapper {
 public:
  explicit CarefulEnv(std::function<bool()> urgent) : EnvWrapper(leveldb::Env::Default()), urgent_(std::move(urgent)) {}

  leveldb::Status NewRandomAccessFile(const std::string& path, leveldb::RandomAccessFile** result) override {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    *result = nullptr;
    if (!file) return io_error(path);
    *result = new TableFile(path, std::move(file));
    return leveldb::Status::OK();
  }

  leveldb::Status NewWritableFile(const std::string& path, leveldb::WritableFile** result) override {
    if (!path.ends_with(".log")) {
      leveldb::Status status = target()->NewWritableFile(path, result);
      if (status.ok() && path.ends_with(".ldb")) *result = new NewTableFile(*result, urgent_);
      return status;
    }
    auto file = SyncedFile::create(path);
    *result = file ? new LogFile(std::move(*file)) : nullptr;
    return status_of(file ? Status(ok) : file.error());
  }

  // Compactions give way to requests.
  void Schedule(void (*work)(void*), void* argument) override {
    static std::once_flag prepared;  // LevelDB has one such thread in a process.
    std::call_once(prepared, [this] { target()->Schedule(prepare_thread, nullptr); });
    target()->Schedule(work, argument);
  }

  leveldb::Status RenameFile(const std::string& from, const std::string& to) override {
    const leveldb::Status status = target()->RenameFile(from, to);
    return status.ok() ? status_of(sync_folder(std::filesystem::path(to).parent_path())) : status;
  }

 private:
  static void prepare_thread(void* /*nothing*/) {
    pthread_setname_np(pthread_self(), "compaction");
    [[maybe_unused]] const int niceness = nice(10);  // On Linux, of this thread alone.
  }

  std::function<bool()> urgent_;
};

}  // namespace

std::unique_ptr<leveldb::Env> careful_env(std::function<bool()> urgent) {
  return std::make_unique<CarefulEnv>(std::move(urgent));
}

}  // namespace dendro
