#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/runtime.h"
#include "base/task.h"
#include "ring/document/document.h"
#include "vnode/ailment.h"

namespace dendro {

class Coordinator;

// What a node says of itself.
struct NodeReport {
  std::uint64_t epoch = 0;
  std::uint64_t stored_bytes = 0;
  // Its part in the ring change under way: copies of partitions to bring up to date, and how far it has come.
  std::uint32_t transfers_total = 0;
  std::uint32_t transfers_done = 0;
  std::uint64_t transferred_bytes = 0;
  bool handing_off = false;  // It may still hold data that it no longer owns.
  std::string waiting_for;   // Why its transfer, handoff or rebuild is stuck, or what ails its disk. Usually empty.
  DENDRO_FIELDS(epoch, stored_bytes, transfers_total, transfers_done, transferred_bytes, handing_off, waiting_for)
};

struct NodeStatus {
  Member member;
  std::optional<NodeReport> report;  // Empty if the node is down.
  std::uint32_t replicas = 0;        // The partitions that it holds a copy of, at N=3,
  std::uint32_t replicas_after = 0;  // and will after the change that is planned or under way.
  // Both as the node that was asked sees them.
  Ailment ailment = Ailment::none;
  Duration clock_skew{};
};

struct RingStatus {
  std::uint64_t epoch = 0;
  std::uint32_t partitions = 0;
  std::optional<ChangeStage> stage;  // Of the change under way.
  std::vector<NodeStatus> nodes;
  Level level = first_level;
};

struct RebalancePlan {
  RingStatus status;
  std::uint32_t partitions_after = 0;
  std::uint32_t moves = 0;  // Copies of partitions.
  std::uint64_t bytes = 0;  // An estimate.
};

struct Location {
  Position position;
  std::uint32_t partition = 0;
  std::vector<NodeStatus> replicas;  // In order of preference.
};

struct BucketSettings {
  std::optional<std::uint8_t> n_val;
  BucketProps props;
  DENDRO_FIELDS(n_val, props)
};

// What the settings of a new bucket type begin as.
BucketSettings settings_of_new_type();

enum class Departure : std::uint8_t { leave, remove, replace };

// Inspects and changes the cluster, from one loop. A change needs a majority of the nodes, and returns once every
// node that is up has learnt of it.
class Admin {
 public:
  explicit Admin(Coordinator& coordinator) : coordinator_(coordinator) {}

  NodeId self() const;
  // As far as this loop knows.
  bool is_up(NodeId node) const;
  Task<RingStatus> status();
  Task<Location> locate(const Key& key);
  // Plans the ring for the staged members. With `apply` it also starts the change, which the cluster then finishes by
  // itself: it is done when status() shows no stage, and has freed its space when no node is handing off.
  // While a change is under way, returns the plan of that one.
  Task<Result<RebalancePlan>> rebalance(std::optional<std::uint32_t> partitions, bool apply);

  // Stages the departure of the member at `address`, for the next rebalance. `replacement` is a staged newcomer.
  Task<Status> stage(Departure how, const std::string& address, const std::string& replacement);

  // For how many nanoseconds the operations that begin from now on can be undone.
  Task<Status> set_undo_for(std::int64_t length);

  // In all three, an empty name stands for the bucket type.
  BucketSettings own_settings(const BucketId& bucket) const;
  // With those that it inherits, and so always with an n_val.
  BucketSettings settings(const BucketId& bucket) const;
  // `edit` changes its own settings, and may run more than once, on another loop. A type is created if need be. The
  // back end changes only while there are no values (Errc::conflict). A new n_val is a ring change, which this waits a
  // while for, and which the cluster finishes by itself.
  Task<Status> edit_bucket(const BucketId& bucket, std::function<Status(BucketSettings&)> edit);
  // A bucket that has keys keeps its back end.
  Task<Status> replace_settings(const BucketId& bucket, BucketSettings wanted);

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
