// Where things are in the database. See docs/formats.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ring/key.h"
#include "storage/value.h"

namespace dendro::layout {

// The first byte of a row's key.
inline constexpr char expiries = 'e';           // + time + key; no value
inline constexpr char heads = head_row_prefix;  // + key
inline constexpr char indexes = 'i';            // + bucket + the index's name + place; the value is an Indexed
inline constexpr char meta = 'm';               // + name
inline constexpr char parts = 'p';              // + key + part id
inline constexpr char ring_index = 'r';         // + the first 64 bits of the position + key; no value
inline constexpr char tombstones = 't';         // + key; no value

inline std::string start_of(char section) { return {section}; }
inline std::string end_of(char section) { return {static_cast<char>(section + 1)}; }

std::string row_in(char section, std::string_view name);
std::string part_row(const Key& key, PartId id);
// Where a key is in the ring index, which is ordered by this. Empty `key` bytes give the first place at that point.
std::string ring_place(std::uint64_t point, std::string_view key = {});
std::string ring_row(const Key& key);
Result<Key> key_at_ring_place(std::string_view place);

// The value of a row in `heads`.
struct Head {
  Kind kind{};
  std::uint64_t digest = 0;
  std::int64_t committed = 0;  // In nanoseconds since 1970. On one replica it never runs backward.
  bool tombstone = false;
  bool in_memory = false;
  std::int64_t expires = 0;
  std::string_view indexing;  // The setting that its rows in `indexes` were derived with.
  // The value's only part, if that has no row of its own. Of format level 2.
  std::string_view part;
  std::string_view body;
};

std::string encode_head(const Head& head);
Result<Head> decode_head(std::string_view row);

// The value that a head stands for, with any part that it has added to `held`.
Result<std::unique_ptr<Value>> load_with_part(const Head& head, Parts& held);
// The parts of that value which have rows. Sorted.
std::vector<PartId> parts_in_rows(const Head& head, const Value& value);

// What the rows of one index begin with. `bucket` is a Key::prefix().
std::string index_prefix(std::string_view bucket, std::string_view index);

// The value of a row in `indexes`, which saves a scan from reading the head.
struct Indexed {
  std::uint64_t digest = 0;
  std::int64_t expires = 0;
};
Result<Indexed> decode_indexed(std::string_view row);

// The rows that follow from a value: in `indexes`, `expiries` and `tombstones`. Ordered by key.
std::vector<Batch::Change> derived_rows(const Key& key, const Head& head, const Value& value);

}  // namespace dendro::layout
