#include "storage/engine/file_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace dendro {
namespace {

constexpr std::size_t disk_page_bytes = 4096;

// The last two are how file systems report a failed checksum of their own.
bool is_bad_sector(int code) { return code == EIO || code == EBADMSG || code == EUCLEAN; }

}  // namespace

Result<FileReader> FileReader::open(const std::filesystem::path& path, BadPages bad_pages) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts {};
  if (!file || fstat(file.get(), &facts) != 0) {
    const Errc code = errno == ENOENT ? Errc::not_found : is_bad_sector(errno) ? Errc::corrupt : Errc::storage;
    return error(code, "cannot read {}: {}", path.string(), system_message());
  }
  return FileReader(path, std::move(file), static_cast<std::uint64_t>(facts.st_size), bad_pages);
}

// After a failure it goes on a page at a time. That also tries the bad one a second time.
Result<std::size_t> FileReader::read(std::uint64_t offset, std::span<char> out) const {
  out = out.first(std::min<std::uint64_t>(out.size(), size_ - std::min(offset, size_)));
  bool by_page = false;
  for (std::size_t done = 0; done < out.size();) {
    const std::uint64_t at = offset + done;
    const std::size_t left = out.size() - done;
    const std::span<char> piece =
        out.subspan(done, by_page ? std::min(left, disk_page_bytes - at % disk_page_bytes) : left);
    const ssize_t got = pread(file_.get(), piece.data(), piece.size(), static_cast<off_t>(at));
    if (got == 0) return done;
    if (got > 0) {
      done += static_cast<std::size_t>(got);
      continue;
    }
    const bool bad_sector = is_bad_sector(errno);
    if (bad_sector && !std::exchange(by_page, true)) continue;
    if (!bad_sector || bad_pages_ == BadPages::fail) {
      return error(bad_sector ? Errc::corrupt : Errc::storage, "cannot read {} at byte {}: {}", path_, at,
                   system_message());
    }
    std::ranges::fill(piece, '\0');
    done += piece.size();
  }
  return out.size();
}

Status FileReader::read(std::uint64_t offset, std::size_t bytes, std::string& out) const {
  out.resize(bytes);
  TRY_ASSIGN(const std::size_t got, read(offset, std::span<char>(out)));
  out.resize(got);
  return ok;
}

}  // namespace dendro
