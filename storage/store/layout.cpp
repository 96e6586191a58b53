#include "storage/store/layout.h"

#include <algorithm>

#include "base/bytes.h"
#include "storage/kinds.h"

namespace dendro::layout {
namespace {

constexpr std::size_t digest_offset = 1;
constexpr std::size_t committed_offset = digest_offset + sizeof(std::uint64_t);
constexpr std::size_t flags_offset = committed_offset + sizeof(std::uint64_t);

constexpr unsigned is_tombstone = 1;
constexpr unsigned is_in_memory = 2;
constexpr unsigned has_expiry = 4;
constexpr unsigned has_indexing = 8;
constexpr unsigned has_part = 16;

void append_time(std::string& out, std::int64_t time) { append_big_endian(out, static_cast<std::uint64_t>(time)); }

std::int64_t time_at(std::string_view bytes, std::size_t offset) {
  return static_cast<std::int64_t>(load_big_endian<std::uint64_t>(bytes, offset));
}

void append_with_length(std::string& out, std::string_view bytes) {
  INVARIANT(bytes.size() <= std::numeric_limits<std::uint16_t>::max());
  append_big_endian(out, static_cast<std::uint16_t>(bytes.size()));
  out.append(bytes);
}

// False unless more bytes follow.
bool take_with_length(std::string_view& rest, std::string_view& bytes) {
  constexpr std::size_t length_bytes = sizeof(std::uint16_t);
  if (rest.size() < length_bytes || rest.size() <= length_bytes + load_big_endian<std::uint16_t>(rest)) return false;
  bytes = rest.substr(length_bytes, load_big_endian<std::uint16_t>(rest));
  rest.remove_prefix(length_bytes + bytes.size());
  return true;
}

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

std::string ring_place(std::uint64_t point, std::string_view key) {
  std::string place;
  append_big_endian(place, point);
  place.append(key);
  return place;
}

std::string ring_row(const Key& key) { return row_in(ring_index, ring_place(key.point(), key.bytes())); }

Result<Key> key_at_ring_place(std::string_view place) {
  return Key::from_bytes(place.substr(std::min(place.size(), sizeof(std::uint64_t))));
}

std::string encode_head(const Head& head) {
  std::string row;
  row.reserve(2 * flags_offset + head.indexing.size() + head.part.size() + head.body.size());
  row.push_back(static_cast<char>(head.kind));
  append_big_endian(row, head.digest);
  append_time(row, head.committed);
  row.push_back(static_cast<char>((head.tombstone ? is_tombstone : 0) | (head.in_memory ? is_in_memory : 0) |
                                  (head.expires != 0 ? has_expiry : 0) | (head.indexing.empty() ? 0 : has_indexing) |
                                  (head.part.empty() ? 0 : has_part)));
  if (head.expires != 0) append_time(row, head.expires);
  if (!head.indexing.empty()) append_with_length(row, head.indexing);
  if (!head.part.empty()) append_with_length(row, head.part);
  row.append(head.body);
  return row;
}

Result<Head> decode_head(std::string_view row) {
  const auto cut_short = [] { return error(Errc::corrupt, "a stored head is cut short"); };
  if (row.size() <= flags_offset + 1) return cut_short();
  const unsigned flags = load_big_endian<std::uint8_t>(row, flags_offset);
  Head head{.kind = static_cast<Kind>(row.front()),
            .digest = load_big_endian<std::uint64_t>(row, digest_offset),
            .committed = time_at(row, committed_offset),
            .tombstone = (flags & is_tombstone) != 0,
            .in_memory = (flags & is_in_memory) != 0};
  row.remove_prefix(flags_offset + 1);
  if ((flags & has_expiry) != 0) {
    if (row.size() <= sizeof head.expires) return cut_short();
    head.expires = time_at(row, 0);
    row.remove_prefix(sizeof head.expires);
  }
  if ((flags & has_indexing) != 0 && !take_with_length(row, head.indexing)) return cut_short();
  if ((flags & has_part) != 0 && !take_with_length(row, head.part)) return cut_short();
  head.body = row;
  return head;
}

Result<std::unique_ptr<Value>> load_with_part(const Head& head, Parts& held) {
  TRY_ASSIGN(auto value, load_value(head.kind, head.body));
  if (head.part.empty()) return value;
  const std::vector<PartId> ids = value->part_ids();
  if (ids.size() != 1) return error(Errc::corrupt, "a stored head holds a part that is not its only one");
  held.add(ids.front(), std::string(head.part));
  return value;
}

std::vector<PartId> parts_in_rows(const Head& head, const Value& value) {
  if (!head.part.empty()) return {};
  std::vector<PartId> ids = value.part_ids();
  std::ranges::sort(ids);
  return ids;
}

std::string index_prefix(std::string_view bucket, std::string_view index) {
  std::string prefix = row_in(indexes, bucket);
  append_with_length(prefix, index);
  return prefix;
}

Result<Indexed> decode_indexed(std::string_view row) {
  constexpr std::size_t digest_bytes = sizeof(std::uint64_t);
  if (row.size() != digest_bytes && row.size() != 2 * digest_bytes)
    return error(Errc::corrupt, "a row of an index is malformed");
  return Indexed{load_big_endian<std::uint64_t>(row), row.size() == digest_bytes ? 0 : time_at(row, digest_bytes)};
}

std::vector<Batch::Change> derived_rows(const Key& key, const Head& head, const Value& value) {
  static const Row nothing = std::make_shared<const std::string>();
  if (head.tombstone) return {{row_in(tombstones, key.bytes()), nothing}};
  std::vector<Batch::Change> rows;
  if (head.expires != 0) {
    std::string row = start_of(expiries);
    append_time(row, head.expires);
    rows.push_back({row.append(key.bytes()), nothing});
  }
  const std::vector<IndexEntry> entries = value.index_entries(head.indexing);
  if (entries.empty()) return rows;
  const auto indexed = std::make_shared<std::string>();
  append_big_endian(*indexed, head.digest);
  if (head.expires != 0) append_time(*indexed, head.expires);
  for (const auto& [index, term] : entries) {
    rows.push_back({index_prefix(key.prefix(), index) + index_place(term, key.name()), indexed});
  }
  std::ranges::sort(rows, {}, &Batch::Change::key);
  return rows;
}

}  // namespace dendro::layout
