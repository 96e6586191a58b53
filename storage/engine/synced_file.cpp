#include "storage/engine/synced_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::uint64_t cached_bytes = 2 * limits::mib;  // The page cache holds a file in pieces of up to this size.

Error failure_of(const std::filesystem::path& path) {
  return error(Errc::storage, "cannot write {}: {}", path.string(), system_message());
}

}  // namespace

Result<SyncedFile> SyncedFile::create(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return failure_of(path);
  TRY(sync_folder(path.parent_path()));
  return SyncedFile(path, std::move(file));
}

Status SyncedFile::append(std::string_view head, std::string_view bytes) {
  std::uint64_t end = size_;
  for (std::string_view rest : {head, bytes}) {
    while (!rest.empty()) {
      const ssize_t written = pwrite(file_.get(), rest.data(), rest.size(), static_cast<off_t>(end));
      if (written <= 0) return failure_of(path_);
      rest.remove_prefix(written);
      end += written;
    }
  }
  if (fdatasync(file_.get()) != 0) return failure_of(path_);
  size_ = end;
  if (const std::uint64_t done = size_ - size_ % cached_bytes; done > cached_from_) {
    posix_fadvise(file_.get(), static_cast<off_t>(cached_from_), static_cast<off_t>(done - cached_from_),
                  POSIX_FADV_DONTNEED);
    cached_from_ = done;
  }
  return ok;
}

Status sync_folder(const std::filesystem::path& folder) {
  const Descriptor file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return file && fsync(file.get()) == 0 ? Status(ok) : failure_of(folder);
}

}  // namespace dendro
