// What a client does to a data type. One replica carries it out, and the others merge the result.
#pragma once

#include <optional>

#include "storage/datatype/dot_map.h"
#include "storage/datatype/paths.h"

namespace dendro {

enum class Verb : std::uint8_t {
  touch = 0,  // Makes the node exist, as all the verbs after the next two do too.
  clear = 1,  // Removes the node. With an argument, its name, the node must be there.
  graft = 2,  // The arguments are paths and payloads in turn, as a Contents has them.
  increment = 3,
  add = 4,
  remove = 5,
  assign = 6,
  enable = 7,
  disable = 8,
  observe = 9,  // Adds to a sketch of the precision `start`.
  push_front = 10,
  push_back = 11,
  pop_front = 12,  // Takes `start` items.
  pop_back = 13,
  trim = 14  // Keeps the items from `start` to `stop`.
};

struct Step {
  Verb verb = Verb::touch;
  std::string node{root_node};
  std::vector<std::string> arguments;
  std::int64_t start = 0;
  std::int64_t stop = 0;
  DENDRO_FIELDS(verb, node, arguments, start, stop)
};

// Its steps happen in order, and all or none.
struct Operation {
  std::vector<Step> steps;
  // A removal takes only what this has seen. Without one it takes all, and fails if there is nothing to take.
  std::optional<VersionVector> context;
  DENDRO_FIELDS(steps, context)
};

// Requires DotMap::begin(). Returns the items that it popped. What is not there to remove is Errc::not_found.
Result<std::vector<std::string>> carry_out(const Operation& operation, std::int64_t now, DotMap& map, Parts& parts);

}  // namespace dendro
