// A counter, set, map, sketch or list as a replicated value.
#pragma once

#include "storage/datatype/contents.h"
#include "storage/datatype/operation.h"

namespace dendro {

// The change that Value::update takes.
struct DatatypeUpdate {
  Operation operation;
  VersionVector known;  // The replica does nothing unless it has all of this.
  Lifetime lifetime;
  std::uint64_t random = 0;
  bool wants_contents = false;
  std::optional<ItemRange> range;  // Of those, for a list.
  DENDRO_FIELDS(operation, known, lifetime, random, wants_contents, range)
};

// What Value::update gives, in place of a bare copy.
struct DatatypeOutcome {
  std::string copy;  // Empty if the replica was behind.
  std::vector<std::string> popped;
  Contents contents;
  DENDRO_FIELDS(copy, popped, contents)
};

// The question is an optional ItemRange, and the answer is Contents. The outline is the clock.
Result<std::unique_ptr<Value>> load_datatype(std::string_view head);

// For a backup: what a whole copy holds. Empty for a tombstone.
Result<std::optional<std::pair<Contents, Lifetime>>> contents_of_copy(std::string_view copy);

}  // namespace dendro
