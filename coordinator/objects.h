#pragma once

#include <optional>

#include "base/task.h"
#include "ring/bucket_props.h"
#include "ring/key.h"
#include "storage/object/object.h"

namespace dendro {

class Shard;

// Reads and writes objects across the cluster, from one loop. A quorum that cannot be met is Errc::invalid if no
// cluster of this size could, Errc::unavailable if nothing was changed, and Errc::unknown if a write may have happened.
class Objects {
 public:
  explicit Objects(Shard& shard) : shard_(shard) {}

  // In a last-write-wins bucket, only the latest sibling is returned.
  Task<Result<Object>> get(const Key& key, const Quorums& quorums);
  // Returns the object as this write left it. Too many siblings is Errc::conflict.
  Task<Result<Object>> put(const Key& key, Content content, const std::optional<VersionVector>& context,
                           const Quorums& quorums);
  // Deletes what `context` has seen, or without one all that was acknowledged before the call.
  // Returns the object as it was before: if that is not live(), there was nothing to delete.
  Task<Result<Object>> remove(const Key& key, const std::optional<VersionVector>& context, const Quorums& quorums);
  // Overwrites the key with the live siblings of `object`, as new versions.
  Task<Status> restore(const Key& key, Object object);

 private:
  Shard& shard_;
};

}  // namespace dendro
