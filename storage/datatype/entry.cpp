#include "storage/datatype/entry.h"

#include <array>

#include "base/bytes.h"

namespace dendro {

PathRange PathRange::under(std::string_view path) {
  return {std::string(path), path.empty() ? std::string() : after_prefix(std::string(path))};
}

void pack_entry(std::string& out, const Entry& entry) {
  std::array<char, Entry::header_bytes> header{};
  char* next = store_big_endian(header.data(), static_cast<std::uint32_t>(entry.path.size()));
  next = store_big_endian(next, static_cast<std::uint32_t>(entry.payload.size()));
  store_big_endian(store_big_endian(next, entry.dot.actor), entry.dot.counter);
  out.append(header.data(), header.size()).append(entry.path).append(entry.payload);
}

std::string pack_entries(std::span<const Entry> entries) {
  std::string bytes;
  for (const Entry& entry : entries) pack_entry(bytes, entry);
  return bytes;
}

Result<std::vector<Entry>> unpack_entries(std::string_view bytes) {
  std::vector<Entry> entries;
  entries.reserve(bytes.size() / (2 * Entry::header_bytes) + 1);
  while (bytes.size() >= Entry::header_bytes) {
    const std::size_t path_bytes = load_big_endian<std::uint32_t>(bytes);
    const std::size_t payload_bytes = load_big_endian<std::uint32_t>(bytes, 4);
    if (bytes.size() < Entry::header_bytes + path_bytes + payload_bytes) break;
    const Entry entry{bytes.substr(Entry::header_bytes, path_bytes),
                      {load_big_endian<std::uint64_t>(bytes, 8), load_big_endian<std::uint64_t>(bytes, 16)},
                      bytes.substr(Entry::header_bytes + path_bytes, payload_bytes)};
    if (!entries.empty() && entries.back().place() >= entry.place()) break;
    entries.push_back(entry);
    bytes.remove_prefix(entry.packed_size());
  }
  if (!bytes.empty()) return error(Errc::corrupt, "malformed entries of a data type");
  return entries;
}

}  // namespace dendro
