#include "storage/store/layout.h"

#include "base/bytes.h"

namespace dendro::layout {
namespace {

constexpr std::size_t digest_offset = 1;
constexpr std::size_t committed_offset = digest_offset + sizeof(std::uint64_t);
constexpr std::size_t body_offset = committed_offset + sizeof(std::uint64_t);

}  // namespace

std::string row_in(char section, std::string_view name) {
  std::string row;
  row.reserve(1 + name.size());
  row.push_back(section);
  row.append(name);
  return row;
}

std::string part_row(const Key& key, PartId id) {
  std::string row = row_in(parts, key.bytes());
  append_big_endian(row, id.first);
  append_big_endian(row, id.second);
  return row;
}

std::string log_row(std::uint8_t lane, std::uint64_t sequence) {
  std::string row{log, static_cast<char>(lane)};
  append_big_endian(row, sequence);
  return row;
}

std::string ring_place(std::uint64_t point, std::string_view key) {
  std::string place;
  append_big_endian(place, point);
  place.append(key);
  return place;
}

std::string index_row(const Key& key) { return row_in(ring_index, ring_place(key.point(), key.bytes())); }

Result<Key> key_at_ring_place(std::string_view place) {
  return Key::from_bytes(place.substr(std::min(place.size(), sizeof(std::uint64_t))));
}

std::string encode_head(const Head& head) {
  std::string row;
  row.reserve(body_offset + head.body.size());
  row.push_back(static_cast<char>(head.kind));
  append_big_endian(row, head.digest);
  append_big_endian(row, static_cast<std::uint64_t>(head.committed));
  row.append(head.body);
  return row;
}

Result<Head> decode_head(std::string_view row) {
  if (row.size() <= body_offset) return error(Errc::corrupt, "a stored head is cut short");
  return Head{static_cast<Kind>(row.front()), load_big_endian<std::uint64_t>(row, digest_offset),
              static_cast<std::int64_t>(load_big_endian<std::uint64_t>(row, committed_offset)),
              row.substr(body_offset)};
}

}  // namespace dendro::layout
