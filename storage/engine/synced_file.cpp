#include "storage/engine/synced_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <boost/align/aligned_allocator.hpp>

#include <algorithm>
#include <vector>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::size_t sector_bytes = 512;
constexpr std::size_t block_bytes = 4 * limits::kib;  // O_DIRECT takes only whole blocks, from aligned memory.
constexpr std::size_t staged_bytes = 512 * limits::kib;
// Writing a longer append's space twice would cost more than it saves.
constexpr std::size_t small_append_bytes = 128 * limits::kib;

// Its first `staged_bytes` are for any use, and as many zeros follow.
char* staging() {
  thread_local std::vector<char, boost::alignment::aligned_allocator<char, block_bytes>> bytes(2 * staged_bytes);
  return bytes.data();
}

Error failure_of(const std::filesystem::path& path) {
  return error(Errc::storage, "cannot write {}: {}", path.string(), system_message());
}

}  // namespace

Result<SyncedFile> SyncedFile::create(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return failure_of(path);
  fcntl(file.get(), F_SETFL, O_DIRECT);  // A file system that refuses it takes the same writes through its cache.
  TRY(sync_folder(path.parent_path()));
  return SyncedFile(path, std::move(file));
}

SyncedFile::~SyncedFile() {
  if (!file_) return;
  [[maybe_unused]] const int trimmed = ftruncate(file_.get(), static_cast<off_t>(size_));
}

bool SyncedFile::write_blocks(std::uint64_t place, std::string_view blocks) {
  while (!blocks.empty()) {
    const ssize_t written = pwrite(file_.get(), blocks.data(), blocks.size(), static_cast<off_t>(place));
    if (written <= 0) return false;
    blocks.remove_prefix(written);
    place += written;
    written_to_ = std::max(written_to_, place);
  }
  return true;
}

// A disk that has no room for the zeros may still have it for appends.
void SyncedFile::fill_ahead() {
  const std::size_t bytes = std::min<std::uint64_t>(written_to_ / 4, staged_bytes) / block_bytes * block_bytes;
  write_blocks(written_to_, {staging() + staged_bytes, bytes});
}

Status SyncedFile::append(std::string_view head, std::string_view bytes) {
  const std::uint64_t end = size_ + head.size() + bytes.size();
  const bool grows = end > written_to_;
  std::uint64_t place = size_ - last_block_.size();
  char* const staged = staging();
  std::size_t used = 0;
  for (std::string_view rest : {std::string_view(last_block_), head, bytes}) {
    while (!rest.empty()) {
      const std::size_t taken = rest.copy(staged + used, staged_bytes - used);
      rest.remove_prefix(taken);
      used = (used + taken) % staged_bytes;
      if (used != 0) continue;
      if (!write_blocks(place, {staged, staged_bytes})) return failure_of(path_);
      place += staged_bytes;
    }
  }
  const std::size_t padding = (block_bytes - used % block_bytes) % block_bytes;
  std::fill_n(staged + used, padding, '\0');
  if (!write_blocks(place, {staged, used + padding})) return failure_of(path_);
  if (grows && end - size_ <= small_append_bytes) fill_ahead();
  if (fdatasync(file_.get()) != 0) return failure_of(path_);
  last_block_.assign(staged + used - used % block_bytes, used % block_bytes);
  size_ = end;
  return ok;
}

bool has_blank_sector(std::string_view bytes, std::uint64_t place) {
  for (std::size_t at = 0; at < bytes.size();) {
    const std::string_view sector = bytes.substr(at, sector_bytes - (place + at) % sector_bytes);
    if (sector.find_first_not_of('\0') == std::string_view::npos) return true;
    at += sector.size();
  }
  return false;
}

Status sync_folder(const std::filesystem::path& folder) {
  const Descriptor file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return file && fsync(file.get()) == 0 ? Status(ok) : failure_of(folder);
}

}  // namespace dendro
