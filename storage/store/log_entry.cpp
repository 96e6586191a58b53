#include "storage/store/log_entry.h"

#include <algorithm>

namespace dendro {
namespace {

// The copies of a live batch are of one length, and differ only toward their ends. So a record's first byte says how
// much its copy shares with the one before, and the point and the rest follow. After a zero comes a whole change.
constexpr std::size_t shared_max = 255;

}  // namespace

void LogWriter::add(KeyView key, std::string_view copy) {
  std::size_t shared = 0;
  if (key.bytes.empty() && copy.size() == last_copy_.size()) {
    const auto* const end = copy.begin() + std::min(copy.size(), shared_max);
    shared = std::mismatch(copy.begin(), end, last_copy_.begin()).first - copy.begin();
  }
  if (shared == 0) {
    *extend(bytes_, 1) = '\0';
    append_change(bytes_, key, copy);
    last_copy_.assign(copy.begin(), copy.end());
    return;
  }
  char* const out = extend(bytes_, 1 + sizeof key.point + copy.size() - shared);
  *out = static_cast<char>(shared);
  std::copy(copy.begin() + shared, copy.end(), store_big_endian(out + 1, key.point));
  std::copy(copy.begin(), copy.end(), last_copy_.begin());
}

void LogWriter::clear() {
  bytes_.clear();
  last_copy_.clear();
}

Status read_log_entry(std::string_view entry, const std::function<Status(Change)>& take) {
  const Error malformed = error(Errc::corrupt, "an entry of the log is malformed");
  std::string copy;
  while (!entry.empty()) {
    const std::size_t shared = static_cast<std::uint8_t>(entry.front());
    entry.remove_prefix(1);
    Change change;
    if (shared == 0) {
      if (!take_change(entry, change)) return malformed;
      copy = change.copy;
    } else {
      const std::size_t size = sizeof change.key.point + copy.size() - shared;
      if (shared > copy.size() || entry.size() < size) return malformed;
      change.key.point = load_big_endian<std::uint64_t>(entry);
      entry.copy(copy.data() + shared, copy.size() - shared, sizeof change.key.point);
      entry.remove_prefix(size);
    }
    TRY(take({change.key, copy}));
  }
  return ok;
}

}  // namespace dendro
