#include "storage/store/journal_entry.h"

#include <algorithm>

namespace dendro {
namespace {

// The copies of a live batch are of one length, and differ only toward their ends. So a record's first byte says how
// much its copy shares with the last whole one, and the point and the rest follow. After a zero comes a whole change.
constexpr std::size_t shared_max = 255;

// Counts within whole words only. Requires that `other` is no shorter.
std::size_t shared_bytes(std::string_view bytes, std::string_view other) {
  std::size_t at = 0;
  for (; at + sizeof(std::uint64_t) <= bytes.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t differing =
        load_big_endian<std::uint64_t>(bytes, at) ^ load_big_endian<std::uint64_t>(other, at);
    if (differing != 0) return at + std::countl_zero(differing) / 8;
  }
  return at;
}

}  // namespace

void JournalEntryWriter::add(KeyView key, std::string_view copy) {
  const bool alike = key.bytes.empty() && copy.size() == pattern_.size();
  const std::size_t shared = alike ? shared_bytes(copy.substr(0, shared_max), pattern_) : 0;
  if (shared == 0) {
    *extend(bytes_, 1) = '\0';
    append_change(bytes_, key, copy);
    pattern_ = copy;
    return;
  }
  char* const out = extend(bytes_, 1 + sizeof key.point + copy.size() - shared);
  *out = static_cast<char>(shared);
  std::copy(copy.begin() + shared, copy.end(), store_big_endian(out + 1, key.point));
}

void JournalEntryWriter::clear() {
  bytes_.clear();
  pattern_.clear();
}

Status read_journal_entry(std::string_view entry, const std::function<Status(Change)>& take) {
  const Error malformed = error(Errc::corrupt, "an entry of the journal is malformed");
  std::string_view pattern;
  std::string copy;
  while (!entry.empty()) {
    const std::size_t shared = static_cast<std::uint8_t>(entry.front());
    entry.remove_prefix(1);
    Change change;
    if (shared == 0) {
      if (!take_change(entry, change)) return malformed;
      pattern = change.copy;
    } else {
      const std::size_t size = sizeof change.key.point + pattern.size() - shared;
      if (shared > pattern.size() || entry.size() < size) return malformed;
      change.key.point = load_big_endian<std::uint64_t>(entry);
      change.copy = copy.assign(pattern, 0, shared).append(entry, sizeof change.key.point, pattern.size() - shared);
      entry.remove_prefix(size);
    }
    TRY(take(change));
  }
  return ok;
}

}  // namespace dendro
