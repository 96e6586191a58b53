// Copies to merge into keys, as messages hold them: the key's point, the lengths of key and copy, and then
// those two. A live batch has thousands, so they are neither separate strings nor msgpack items.
#pragma once

#include <boost/container/vector.hpp>

#include <array>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "ring/key.h"

namespace dendro {

// From a peer or a disk, the key is unchecked. It is sound if it equals a sound key, or once checked_key() says so.
struct Change {
  static constexpr std::size_t header_bytes = 14;
  KeyView key;
  std::string_view copy;
  std::uint32_t index = 0;  // In its list.

  Result<Key> checked_key() const;
};

// Unlike a string, it grows without being filled.
using ByteBuffer = boost::container::vector<char>;

// Adds room for `size` bytes, and returns its start.
inline char* extend(ByteBuffer& bytes, std::size_t size) {
  bytes.resize(bytes.size() + size, boost::container::default_init);
  return bytes.data() + bytes.size() - size;
}

// `put_key` writes at most `key_bytes_max` at the address that it is given, and returns the end.
template <class PutKey>
void append_change(ByteBuffer& changes, std::uint64_t point, std::size_t key_bytes_max, PutKey put_key,
                   std::string_view copy) {
  char* const header = extend(changes, Change::header_bytes + key_bytes_max + copy.size());
  char* const key = header + Change::header_bytes;
  char* const key_end = put_key(key);
  char* const lengths = store_big_endian(header, point);
  store_big_endian(store_big_endian(lengths, static_cast<std::uint16_t>(key_end - key)),
                   static_cast<std::uint32_t>(copy.size()));
  changes.resize(std::copy(copy.begin(), copy.end(), key_end) - changes.data(), boost::container::default_init);
}

inline void append_change(ByteBuffer& changes, KeyView key, std::string_view copy) {
  const auto put_key = [&](char* out) { return std::copy(key.bytes.begin(), key.bytes.end(), out); };
  append_change(changes, key.point, key.bytes.size(), put_key, copy);
}

// False, and nothing is taken, if `changes` does not begin with a whole one.
inline bool take_change(std::string_view& changes, Change& change) {
  if (changes.size() < Change::header_bytes) return false;
  const std::size_t key_bytes = load_big_endian<std::uint16_t>(changes, 8);
  const std::size_t copy_bytes = load_big_endian<std::uint32_t>(changes, 10);
  if (changes.size() < Change::header_bytes + key_bytes + copy_bytes) return false;
  const char* const key = changes.data() + Change::header_bytes;
  change = {{{key, key_bytes}, load_big_endian<std::uint64_t>(changes)}, {key + key_bytes, copy_bytes}};
  changes.remove_prefix(Change::header_bytes + key_bytes + copy_bytes);
  return true;
}

inline constexpr std::size_t few_changes = 32;

// Calls `take` with a few at a time of the changes whose keys are `wanted`, until it returns a failure.
template <class Wanted, class Take>
Status for_each_few(std::string_view changes, Wanted wanted, Take take) {
  constexpr std::size_t prefetched_bytes = 4096;
  std::array<Change, few_changes> few;
  for (std::uint32_t index = 0; !changes.empty();) {
    std::size_t count = 0;
    while (count < few.size() && !changes.empty()) {
      if (!take_change(changes, few[count])) return error(Errc::corrupt, "a list of changes is cut short");
      // Another core wrote these bytes, and each length must be read before the next change can be found.
      if (changes.size() > prefetched_bytes) __builtin_prefetch(&changes[prefetched_bytes]);
      few[count].index = index++;
      count += wanted(few[count].key) ? 1 : 0;
    }
    TRY(take(std::span<const Change>(few.data(), count)));
  }
  return ok;
}

}  // namespace dendro
