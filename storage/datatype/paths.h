// Where the data types keep their entries in a DotMap. A *node* is a value, or a field of a map.
//
//   (empty)                          the value exists; the payload is its Lifetime
//   node                             the node exists; a counter's or a register's payload
//   node, 'e', element               an element of a set, an item of a list, a block of a sketch, or a flag's "on"
//   node, 'f', length, NAME_TYPE     the node of a map's field
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/msgpack.h"

namespace dendro {

inline constexpr std::string_view root_node = "v";

inline std::string element_path(std::string_view node, std::string_view element = {}) {
  return std::string(node).append(1, 'e').append(element);
}

// Requires a name of under 64 KiB.
inline std::string field_node(std::string_view map, std::string_view name) {
  std::string node = std::string(map) + 'f';
  append_big_endian(node, static_cast<std::uint16_t>(name.size()));
  return node.append(name);
}

// The name of the field of `map` that `path` is, or lies under. Empty if there is none.
inline std::string_view field_at(std::string_view map, std::string_view path) {
  const std::size_t name_at = map.size() + 1 + sizeof(std::uint16_t);
  if (path.size() < name_at || !path.starts_with(map) || path[map.size()] != 'f') return {};
  return path.substr(name_at, load_big_endian<std::uint16_t>(path, map.size() + 1));
}

// The first byte of a payload, which says how those of several actors at one path are combined.
enum class Payload : char {
  total = 't',      // A decimal integer. They are added.
  assigned = 'a',   // A time of 8 bytes, and then text. The latest wins.
  registers = 'r',  // Of a sketch. The greater of each wins.
  item = 'i'        // Of a list. No two share a path.
};

struct Lifetime {
  std::int64_t written = 0;
  std::int64_t expires = 0;
  DENDRO_FIELDS(written, expires)
};

}  // namespace dendro
