// What every data type is made of.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object/version_vector.h"

namespace dendro {

// What one operation left at one path. It supersedes its actor's earlier entry there. It does not own its bytes.
struct Entry {
  std::string_view path;
  Dot dot;
  std::string_view payload;

  // Entries are ordered by this.
  std::pair<std::string_view, std::uint64_t> place() const { return {path, dot.actor}; }
  std::size_t packed_size() const { return header_bytes + path.size() + payload.size(); }
  static constexpr std::size_t header_bytes = 24;
};

struct PathRange {
  std::string from;
  std::string to;  // Excluded. Empty for no end.
  DENDRO_FIELDS(from, to)

  static PathRange only(std::string_view path) { return {std::string(path), std::string(path) + '\0'}; }
  // The path, and all that begin with it.
  static PathRange under(std::string_view path);
  bool ends_before(std::string_view path) const { return !to.empty() && to <= path; }
  bool contains(const PathRange& other) const {
    return from <= other.from && (to.empty() || (!other.to.empty() && other.to <= to));
  }
};

// Packed entries are the two lengths, the dot, the path and the payload of each, with nothing between.
void pack_entry(std::string& out, const Entry& entry);
std::string pack_entries(std::span<const Entry> entries);
// Refuses entries that are out of order.
Result<std::vector<Entry>> unpack_entries(std::string_view bytes);

}  // namespace dendro
