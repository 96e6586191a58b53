// A data type as clients see it.
#pragma once

#include <optional>

#include "storage/datatype/list.h"

namespace dendro {

// The entries of all actors, combined into one for each path. See paths.h.
struct Contents {
  VersionVector clock;       // Only of the actors that have an entry here, as a removal can take no other's.
  std::string entries;       // Packed, and without dots.
  std::uint64_t length = 0;  // Of the whole list, if a range of one was asked for.
  DENDRO_FIELDS(clock, entries, length)
};

Result<Contents> read_contents(const DotMap& map, const std::optional<ItemRange>& range, Parts& parts);

}  // namespace dendro
