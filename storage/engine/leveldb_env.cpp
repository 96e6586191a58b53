#include "storage/engine/leveldb_env.h"

#include <fcntl.h>

#include "base/descriptor.h"
#include "storage/engine/leveldb_log.h"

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
    if (!is_log(path)) return target()->NewWritableFile(path, result);
    leveldb::Status status = create_log(path, result);
    if (status.ok()) status = sync_folder(std::filesystem::path(path).parent_path());
    if (!status.ok()) delete std::exchange(*result, nullptr);
    return status;
  }

  leveldb::Status NewSequentialFile(const std::string& path, leveldb::SequentialFile** result) override {
    return is_log(path) ? open_log(path, OnDamage::fail, result) : target()->NewSequentialFile(path, result);
  }

  leveldb::Status RenameFile(const std::string& from, const std::string& to) override {
    const leveldb::Status status = target()->RenameFile(from, to);
    return status.ok() ? sync_folder(std::filesystem::path(to).parent_path()) : status;
  }
};

}  // namespace

leveldb::Env* careful_env() {
  static CarefulEnv env;
  return &env;
}

leveldb::Status sync_folder(const std::filesystem::path& folder) {
  const Descriptor file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return file && fsync(file.get()) == 0 ? leveldb::Status::OK() : failure_of(folder);
}

}  // namespace dendro
