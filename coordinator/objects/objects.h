#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/task.h"
#include "ring/document/bucket_props.h"
#include "ring/key.h"
#include "storage/object/object.h"

namespace dendro {

class Coordinator;

// Says whether a write may replace the object as it is now. Its failure becomes that of the write, which then changes
// nothing. It may be asked more than once. Of the writes that race on one key, each is asked about the last that won.
using Condition = std::function<Status(const Object&)>;

// What a deletion found.
struct Removal {
  bool was_live = false;  // If not, there was nothing to delete.
  Object before;          // Empty if the key held another kind of value.
};

// One of many writes without a condition.
struct PlainPut {
  Key key;
  Content content;
  std::optional<VersionVector> context;
};

// Reads and writes objects across the cluster, from one loop. A quorum that cannot be met is Errc::invalid if no
// cluster of this size could, Errc::unavailable if nothing was changed, and Errc::unknown if a write may have happened.
// A key that holds another kind of value is Errc::conflict, except to remove().
class Objects {
 public:
  explicit Objects(Coordinator& coordinator) : coordinator_(coordinator) {}

  // In a last-write-wins bucket, only the latest sibling is returned.
  Task<Result<Object>> get(const Key& key, const Quorums& quorums);
  // Returns the object as this write left it. Too many siblings is Errc::conflict.
  Task<Result<Object>> put(const Key& key, Content content, const std::optional<VersionVector>& context,
                           const Quorums& quorums);
  // As get() for each of some keys of one bucket, in one message for each replica. Empty for a key that is left to
  // get(), such as one with a large value.
  Task<std::vector<std::optional<Object>>> get_small(std::span<const Key> keys, const Quorums& quorums);
  // As put() for each of some different keys of one bucket, in a few messages for each replica.
  Task<std::vector<Status>> put_all(std::vector<PlainPut> puts, const Quorums& quorums);
  // Replaces what the condition saw, and nothing else.
  Task<Result<Object>> put_if(const Key& key, Content content, const Condition& condition, const Quorums& quorums);
  // Deletes what `context` has seen, or without one all that was acknowledged before the call. With a condition, it
  // deletes what that saw.
  Task<Result<Removal>> remove(const Key& key, const std::optional<VersionVector>& context, const Quorums& asked,
                               const Condition* condition = nullptr);
  // Overwrites the key with the live siblings of `object`, as new versions, which expire when those would have.
  // With a context, they replace only what that has seen.
  Task<Status> restore(const Key& key, Object object, std::optional<VersionVector> context = {});

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
