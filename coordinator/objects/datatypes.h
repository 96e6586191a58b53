#pragma once

#include "base/task.h"
#include "ring/document/bucket_props.h"
#include "ring/key.h"
#include "storage/datatype/datatype_value.h"

namespace dendro {

class Coordinator;

bool removes_or_replaces(const Operation& operation);

// Reads and updates counters, sets, maps, sketches and lists across the cluster, from one loop. Errors are as for
// Objects.
class Datatypes {
 public:
  explicit Datatypes(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Empty if there is no such value.
  Task<Result<std::optional<Contents>>> get(const Key& key, std::optional<ItemRange> range, const Quorums& quorums);
  // The operation builds on all that were acknowledged before the call. It is never carried out twice, so the failure
  // of the replica that was ordering it is Errc::unknown. Sets `known`, `random` and any unset part of the lifetime.
  Task<Result<DatatypeOutcome>> update(const Key& key, DatatypeUpdate update, const Quorums& quorums);
  // Replaces the value by what a whole copy holds. With a context, it takes out only what that has seen.
  Task<Status> restore(const Key& key, std::string_view copy, std::optional<VersionVector> context = {});

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
