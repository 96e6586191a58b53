#include "storage/engine/leveldb_env.h"

#include <mutex>
#include <optional>
#include <thread>

#include "base/limits.h"
#include "storage/engine/synced_file.h"

namespace dendro {
namespace {

// The piece of LevelDB's background work that a thread is doing. A process has one such thread.
struct BackgroundWork {
  void (*run)(void*);
  void* argument;
  CompactionGate& gate;
  std::string last_table;
  // A compaction is given up by failing its reads, as its writes cannot be told from those of a memtable.
  bool given_up = false;
};
thread_local BackgroundWork* background_work = nullptr;

leveldb::Status read_slice(const FileReader& file, std::uint64_t offset, std::span<char> scratch,
                           leveldb::Slice& result) {
  const Result<std::size_t> got = file.read(offset, scratch);
  result = leveldb::Slice(scratch.data(), got ? *got : 0);
  return got ? leveldb::Status::OK() : status_of(got.error());
}

class TableFile final : public leveldb::RandomAccessFile {
 public:
  TableFile(std::string path, FileReader file, Stopwatch& reads)
      : path_(std::move(path)), file_(std::move(file)), reads_(reads) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t size, leveldb::Slice* result, char* scratch) const override {
    if (background_work != nullptr && background_work->given_up && path_ != background_work->last_table)
      return leveldb::Status::IOError("the disk is too full for a compaction");
    // A compaction gives way to all other threads, so its times would tell of the processor and not of the disk.
    std::optional<Stopwatch::Lap> lap;
    if (background_work == nullptr) lap.emplace(reads_, size);
    return read_slice(file_, offset, {scratch, size}, *result);
  }

 private:
  std::string path_;
  FileReader file_;
  Stopwatch& reads_;
};

class ReplayedFile final : public leveldb::SequentialFile {
 public:
  explicit ReplayedFile(FileReader file) : file_(std::move(file)) {}

  leveldb::Status Read(std::size_t size, leveldb::Slice* result, char* scratch) override {
    leveldb::Status status = read_slice(file_, offset_, {scratch, size}, *result);
    offset_ += result->size();
    return status;
  }
  leveldb::Status Skip(std::uint64_t bytes) override {
    offset_ += bytes;
    return leveldb::Status::OK();
  }

 private:
  FileReader file_;
  std::uint64_t offset_ = 0;
};

leveldb::Status outcome_of(const Status& status) { return status ? leveldb::Status::OK() : status_of(status.error()); }

// Every write to the database is synced, so nothing need reach the file before that.
class LogFile final : public leveldb::WritableFile {
 public:
  LogFile(SyncedFile file, CompactionGate& gate, Stopwatch& syncs)
      : file_(std::move(file)), gate_(gate), syncs_(syncs) {}

  leveldb::Status Append(const leveldb::Slice& bytes) override {
    unwritten_.append(bytes.data(), bytes.size());
    return leveldb::Status::OK();
  }
  leveldb::Status Flush() override { return leveldb::Status::OK(); }
  leveldb::Status Close() override { return leveldb::Status::OK(); }
  leveldb::Status Sync() override {
    const Stopwatch::Lap lap(syncs_, unwritten_.size());
    const Status appended = file_.append({}, unwritten_);
    unwritten_.clear();
    if (unwritten_.capacity() > 2 * limits::commit_bytes) unwritten_.shrink_to_fit();
    if (!appended) gate_.bar();
    return outcome_of(appended);
  }

 private:
  SyncedFile file_;
  CompactionGate& gate_;
  Stopwatch& syncs_;
  std::string unwritten_;
};

// LevelDB flushes a table after each block, which would be a system call for every 4 KiB. And it syncs only at the end,
// which would hold up every commit for as long as the disk takes to write the whole table.
class NewTableFile final : public leveldb::WritableFile {
 public:
  NewTableFile(leveldb::WritableFile* file, const TablePace& pace, Stopwatch& backlog)
      : file_(file), pace_(pace), backlog_(backlog) {}

  leveldb::Status Append(const leveldb::Slice& bytes) override {
    unsynced_ += bytes.size();
    return file_->Append(bytes);
  }
  leveldb::Status Flush() override {
    if (unsynced_ < sync_bytes) return leveldb::Status::OK();
    if (!pace_.urgent()) std::this_thread::sleep_for(rest_per_sync);
    return Sync();
  }
  leveldb::Status Close() override { return file_->Close(); }
  leveldb::Status Sync() override {
    unsynced_ = 0;
    if (background_work != nullptr && pace_.out_of_space()) background_work->given_up = true;
    const Stopwatch::Lap lap(backlog_, time_per_sync);
    return file_->Sync();
  }

 private:
  static constexpr std::size_t sync_bytes = 512 * limits::kib;
  // Reads alone make LevelDB compact, and at full speed that would take the disk and a core from requests.
  static constexpr std::chrono::milliseconds rest_per_sync{8};
  static constexpr std::chrono::milliseconds time_per_sync{500};  // Its thread gives way to all others.

  std::unique_ptr<leveldb::WritableFile> file_;
  const TablePace& pace_;
  Stopwatch& backlog_;
  std::size_t unsynced_ = 0;
};

class CarefulEnv final : public leveldb::EnvWrapper {
 public:
  CarefulEnv(TablePace pace, CompactionGate& gate, DiskTimes& times, BadPages bad_pages)
      : EnvWrapper(leveldb::Env::Default()),
        pace_(std::move(pace)),
        gate_(gate),
        times_(times),
        bad_pages_(bad_pages) {}

  leveldb::Status NewRandomAccessFile(const std::string& path, leveldb::RandomAccessFile** result) override {
    auto file = FileReader::open(path, bad_pages_);
    *result = file ? new TableFile(path, std::move(*file), times_.reads) : nullptr;
    return file ? leveldb::Status::OK() : status_of(file.error());
  }

  leveldb::Status NewSequentialFile(const std::string& path, leveldb::SequentialFile** result) override {
    auto file = FileReader::open(path, bad_pages_);
    *result = file ? new ReplayedFile(std::move(*file)) : nullptr;
    return file ? leveldb::Status::OK() : status_of(file.error());
  }

  leveldb::Status NewWritableFile(const std::string& path, leveldb::WritableFile** result) override {
    if (!path.ends_with(".log")) {
      leveldb::Status status = target()->NewWritableFile(path, result);
      if (!status.ok() || !path.ends_with(".ldb")) return status;
      *result = new NewTableFile(*result, pace_, times_.backlog);
      if (background_work != nullptr) background_work->last_table = path;
      return status;
    }
    const Stopwatch::Lap lap(times_.syncs);
    auto file = SyncedFile::create(path);
    *result = file ? new LogFile(std::move(*file), gate_, times_.syncs) : nullptr;
    return file ? leveldb::Status::OK() : status_of(file.error());
  }

  // Compactions give way to requests.
  void Schedule(void (*work)(void*), void* argument) override {
    static std::once_flag prepared;
    std::call_once(prepared, [this] { target()->Schedule(prepare_thread, nullptr); });
    gate_.pass([this, work, argument] { target()->Schedule(do_work, new BackgroundWork{work, argument, gate_}); });
  }

  leveldb::Status RenameFile(const std::string& from, const std::string& to) override {
    const leveldb::Status status = target()->RenameFile(from, to);
    return status.ok() ? outcome_of(sync_folder(std::filesystem::path(to).parent_path())) : status;
  }

 private:
  static void do_work(void* owned) {
    const std::unique_ptr<BackgroundWork> work(static_cast<BackgroundWork*>(owned));
    background_work = work.get();
    work->run(work->argument);
    background_work = nullptr;
    work->gate.leave();
  }

  static void prepare_thread(void* /*nothing*/) {
    pthread_setname_np(pthread_self(), "compaction");
    [[maybe_unused]] const int niceness = nice(10);  // On Linux, of this thread alone.
  }

  TablePace pace_;
  CompactionGate& gate_;
  DiskTimes& times_;
  BadPages bad_pages_;
};

}  // namespace

leveldb::Status status_of(const Error& failure) {
  if (failure.code == Errc::corrupt) return leveldb::Status::Corruption(failure.message);
  if (failure.code == Errc::not_found) return leveldb::Status::NotFound(failure.message);
  return leveldb::Status::IOError(failure.message);
}

std::unique_ptr<leveldb::Env> careful_env(TablePace pace, CompactionGate& gate, DiskTimes& times, BadPages bad_pages) {
  return std::make_unique<CarefulEnv>(std::move(pace), gate, times, bad_pages);
}

}  // namespace dendro
