// Reads and writes of one object, for the routes of single keys and of batches. Each task owns its arguments, and is
// counted for /stats.
#pragma once

#include "base/counters.h"
#include "http/routes/route.h"
#include "service/objects/conditions.h"

namespace dendro {

struct CallCounters {
  Counter count;
  Histogram time;
};
extern CallCounters object_reads;
extern CallCounters object_writes;

// What a write or a deletion builds on.
struct Basis {
  std::optional<VersionVector> context;
  Conditions conditions;
};

// As the methods of Objects.
Task<Result<Object>> read_object(Objects objects, Key key, Quorums quorums);
Task<Result<Object>> write_object(Objects objects, Key key, Content content, Basis basis, Quorums quorums);
Task<Result<Object>> delete_object(Objects objects, Key key, Basis basis, Quorums quorums);

// 22 letters and digits.
std::string new_key_name(Loop& loop);

}  // namespace dendro
