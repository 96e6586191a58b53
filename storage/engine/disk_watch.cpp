#include "storage/engine/disk_watch.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <string>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::uint64_t reserve_bytes_min = 32 * limits::mib;
constexpr std::uint64_t reserve_bytes_max = 1024 * limits::mib;
constexpr std::uint64_t ballast_bytes_max = 96 * limits::mib;  // More than two full memtables.

// A twentieth of the disk, within those bounds, and never more than a quarter.
std::uint64_t reserve_for(const Descriptor& folder) {
  struct statvfs disk {};
  if (fstatvfs(folder.get(), &disk) != 0 || disk.f_blocks == 0) return reserve_bytes_max;
  const std::uint64_t capacity = std::uint64_t{disk.f_blocks} * disk.f_frsize;
  return std::min(std::clamp(capacity / 20, reserve_bytes_min, reserve_bytes_max), capacity / 4);
}

Descriptor nameless_file(const Descriptor& folder) {
  const char* const name = "scratch";
  Descriptor file(openat(folder.get(), name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  unlinkat(folder.get(), name, 0);
  return file;
}

}  // namespace

DiskWatch::DiskWatch(const Descriptor& folder) : folder_(folder), reserve_bytes_(reserve_for(folder)) {}

// A file system that tells no size counts as roomy.
std::uint64_t DiskWatch::unused_bytes() const {
  struct statvfs disk {};
  if (fstatvfs(folder_.get(), &disk) != 0 || disk.f_blocks == 0) return std::uint64_t{1} << 62U;
  return std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

void DiskWatch::measure() { nearly_full_ = free_bytes() < reserve_bytes_ + journal_bytes / 2; }

void DiskWatch::note_written(std::size_t bytes) {
  if ((unmeasured_bytes_ += bytes) < reserve_bytes_min / 32) return;
  unmeasured_bytes_ = 0;
  measure();
}

void DiskWatch::take_ballast() {
  const std::scoped_lock lock(ballast_mutex_);
  const std::uint64_t bytes = std::min({reserve_bytes_ / 4, ballast_bytes_max, free_bytes() / 2});
  if (bytes <= ballast_bytes_) return;
  if (!ballast_) ballast_ = nameless_file(folder_);
  if (ballast_ && fallocate(ballast_.get(), 0, 0, static_cast<off_t>(bytes)) == 0) ballast_bytes_ = bytes;
}

void DiskWatch::drop_ballast() {
  const std::scoped_lock lock(ballast_mutex_);
  ballast_bytes_ = 0;
  ballast_ = Descriptor();
}

bool DiskWatch::drop_ballast_if_spent() {
  if (unused_bytes() >= 2 * limits::mib) return false;
  drop_ballast();
  return true;
}

bool DiskWatch::probe(std::uint64_t bytes) const {
  const std::string filler(limits::mib, '\0');
  if (unused_bytes() < bytes) return false;
  const Descriptor file = nameless_file(folder_);
  return file && write(file.get(), filler.data(), filler.size()) == std::ssize(filler) && fdatasync(file.get()) == 0;
}

}  // namespace dendro
