// A list in a DotMap. Items are ordered by a position, and those that were pushed at once on two replicas by actor.
#pragma once

#include "storage/datatype/dot_map.h"

namespace dendro {

// Both ends are included, and a negative index counts from the back.
struct ItemRange {
  std::int64_t start = 0;
  std::int64_t stop = -1;
  DENDRO_FIELDS(start, stop)
};

class ListView {
 public:
  // Requires a map that holds nothing but this list.
  ListView(const EntryStore& entries, std::string_view node, Parts& parts);

  std::size_t length() const;
  // In order. It costs what lies between them and the nearer end.
  Result<std::vector<Entry>> items(ItemRange range) const;
  // The paths for `count` more items, in order, beyond the end that `direction` leads to.
  Result<std::vector<std::string>> room_for(std::size_t count, Direction direction, Dot dot) const;
  // The paths of the first or the last `count` items. Requires at least one.
  Result<PathRange> end_range(std::size_t count, Direction from) const;

 private:
  Result<std::vector<Entry>> walk(std::size_t skipped, std::size_t count, Direction direction) const;

  const EntryStore& entries_;
  PathRange all_;
  Parts& parts_;
};

// As indexes from the front, with the end excluded.
std::pair<std::size_t, std::size_t> resolve(ItemRange range, std::size_t length);

}  // namespace dendro
