// Copies to merge into keys, as messages and the log hold them: each key and each copy after its 32-bit length.
// A live batch has thousands, so they are neither separate strings nor msgpack items.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "ring/key.h"

namespace dendro {

inline void append_change(std::string& changes, std::string_view key, std::string_view copy) {
  for (const std::string_view field : {key, copy}) {
    append_big_endian(changes, static_cast<std::uint32_t>(field.size()));
    changes.append(field);
  }
}

// Calls `take` with each Key and its copy, until it returns a failure. `ahead` is shown each few keys before that.
// The keys last for the calls only.
template <class Ahead, class Take>
Status for_each_change(std::string_view changes, Ahead ahead, Take take) {
  constexpr std::size_t length_bytes = sizeof(std::uint32_t);
  constexpr std::size_t few = 16;
  std::array<Key, few> keys;
  std::array<std::string_view, few> copies;
  while (!changes.empty()) {
    std::size_t count = 0;
    for (std::string_view key; count < few && !changes.empty(); ++count) {
      for (std::string_view* const field : {&key, &copies[count]}) {
        if (changes.size() < length_bytes || changes.size() - length_bytes < load_big_endian<std::uint32_t>(changes)) {
          return error(Errc::corrupt, "a list of changes is cut short");
        }
        *field = changes.substr(length_bytes, load_big_endian<std::uint32_t>(changes));
        changes.remove_prefix(length_bytes + field->size());
      }
      TRY(keys[count].assign(key));
    }
    ahead(std::span<const Key>(keys.data(), count));
    for (std::size_t i = 0; i < count; ++i) TRY(take(std::as_const(keys[i]), copies[i]));
  }
  return ok;
}

template <class Take>
Status for_each_change(std::string_view changes, Take take) {
  return for_each_change(
      changes, [](std::span<const Key> /*keys*/) {}, take);
}

// A log entry is changes, compressed.
std::string pack_log_entry(std::string_view changes);
Result<std::string> unpack_log_entry(std::string_view entry);

}  // namespace dendro
