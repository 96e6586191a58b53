#pragma once

#include "base/counters.h"
#include "service/objects/objects.h"

namespace dendro::service {

// Reads and writes of one object that have been authorised. Each task owns its arguments, and is counted.
struct CallCounters {
  Counter count;
  Histogram time;
};
extern CallCounters object_reads;
extern CallCounters object_writes;

Task<Result<Object>> counted_get(Objects objects, Key key, Quorums quorums);
Task<Result<Object>> counted_put(Objects objects, Key key, Content content, Basis basis, Quorums quorums);
Task<Result<Removal>> counted_remove(Objects objects, Key key, Basis basis, Quorums quorums);
Task<std::vector<std::optional<Object>>> counted_get_small(Objects objects, std::vector<Key> keys, Quorums quorums);
Task<std::vector<Status>> counted_put_all(Objects objects, std::vector<PlainPut> puts, Quorums quorums);

}  // namespace dendro::service
