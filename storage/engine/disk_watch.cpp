#include "storage/engine/disk_watch.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "base/limits.h"

namespace dendro {
namespace {

// The reserve is a twentieth of the disk, within these bounds.
constexpr std::uint64_t reserve_bytes_min = 16 * limits::mib;
constexpr std::uint64_t reserve_bytes_max = 256 * limits::mib;

}  // namespace

void DiskWatch::measure() {
  struct statvfs disk {};
  if (fstatvfs(folder_.get(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t capacity = std::uint64_t{disk.f_blocks} * disk.f_frsize;
  const std::uint64_t available = std::uint64_t{disk.f_bavail} * disk.f_frsize;
  nearly_full_ = available < std::clamp(capacity / 20, reserve_bytes_min, reserve_bytes_max);
}

void DiskWatch::note_written(std::size_t bytes) {
  unmeasured_bytes_ += bytes;
  if (unmeasured_bytes_ < reserve_bytes_min / 8) return;
  unmeasured_bytes_ = 0;
  measure();
}

bool DiskWatch::probe() const {
  const char* name = "probe";
  const std::string filler(limits::mib, '\0');
  const Descriptor file(openat(folder_.get(), name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  unlinkat(folder_.get(), name, 0);
  return file && write(file.get(), filler.data(), filler.size()) == std::ssize(filler) && fdatasync(file.get()) == 0;
}

}  // namespace dendro
