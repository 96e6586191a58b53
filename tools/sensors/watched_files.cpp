#include "tools/sensors/watched_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "base/hash.h"
#include "formats/input/bytes/file_kinds.h"
#include "formats/input/bytes/inflater.h"

namespace dendro {
namespace {

constexpr std::uint64_t compared_bytes = 4 * limits::kib;

// Fewer if the file is shorter.
std::string bytes_at(const std::string& path, std::uint64_t from, std::uint64_t to) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(to - from, '\0');
  file.seekg(static_cast<std::streamoff>(from)).read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::uint64_t digest_before(const std::string& path, std::uint64_t offset) {
  const std::uint64_t count = std::min(offset, compared_bytes);
  return hash64(bytes_at(path, offset - count, offset), hash64(bytes_at(path, 0, count)));
}

}  // namespace

std::optional<FileLook> FileLook::of(const std::string& path) {
  struct statx file {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &file) != 0) return std::nullopt;
  const auto nanos = [](statx_timestamp time) { return time.tv_sec * nanos_per_second + time.tv_nsec; };
  return FileLook{std::uint64_t{file.stx_dev_major} << 32U | file.stx_dev_minor, file.stx_ino, file.stx_size,
                  nanos(file.stx_mtime), (file.stx_mask & STATX_BTIME) != 0 ? nanos(file.stx_btime) : 0};
}

// In what is packed, or has two bytes to a letter, a line's end cannot be found from outside.
Bookmark Bookmark::after_lines(const std::string& path, std::uint64_t size, const ReadOptions& sequel) {
  const std::string head = bytes_at(path, 0, std::min<std::uint64_t>(size, 64));
  const std::uint64_t from = size - std::min<std::uint64_t>(size, 16 * compared_bytes);
  const std::size_t end = bytes_at(path, from, size).rfind('\n');
  if (is_zip(head) || head.starts_with(Inflater::magic) || head.find('\0') != std::string::npos ||
      end == std::string::npos)
    return {};
  const Settled settled = sequel.earlier.value_or(Settled());
  return {from + end + 1,     digest_before(path, from + end + 1),
          sequel.known_text,  sequel.next_line,
          settled.serial,     settled.zone ? settled.zone->name() : "",
          settled.date_order, static_cast<std::uint8_t>(settled.decimal_mark)};
}

bool Bookmark::holds_in(const std::string& path) const { return offset > 0 && digest == digest_before(path, offset); }

void Bookmark::apply_to(ReadOptions& options) const {
  options.known_text = known_text;
  options.next_line = next_line;
  options.earlier = {serial, zone.empty() ? std::nullopt : Zone::named(zone), date_order,
                     static_cast<char>(decimal_mark)};
}

WatchedFiles load_watched(const std::filesystem::path& state) {
  const auto look = FileLook::of(state);
  auto files = decode<WatchedFiles>(bytes_at(state, 0, look ? look->size : 0), "state");
  return files ? std::move(*files) : WatchedFiles();
}

Status save_watched(const std::filesystem::path& state, const WatchedFiles& files) {
  std::error_code failure;
  std::filesystem::create_directories(state.parent_path(), failure);
  const std::string fresh = state.native() + ".tmp";
  std::ofstream file(fresh, std::ios::binary | std::ios::trunc);
  // It holds rows of the files.
  std::filesystem::permissions(fresh, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write,
                               failure);
  file << encode(files);
  file.close();
  if (file) std::filesystem::rename(fresh, state, failure);
  if (file && !failure) return ok;
  return error(Errc::storage, "cannot write {}: name another file with --state", state.native());
}

}  // namespace dendro
