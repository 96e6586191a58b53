// Watching the cluster, and changing its ring.
#pragma once

#include "base/counters.h"
#include "coordinator/admin/admin.h"
#include "service/session.h"

namespace dendro::service {

// Looking takes `read` on the cluster, and shows none of its data.
Task<Result<RingStatus>> ring_status(Session& session);
Task<Result<Location>> locate_key(Session& session, const Key& key);

// The replicas of each partition, at the default number of copies.
struct PartitionMap {
  using Partitions = std::vector<std::vector<NodeId>>;

  std::uint64_t epoch = 0;
  Partitions now;
  std::optional<Partitions> after;  // The change under way.
};
Result<PartitionMap> partition_map(Session& session);

struct NodeFigures {
  Health health;
  NodeReport report;
  std::size_t buffered_bytes = 0;
};
Task<Result<NodeFigures>> node_figures(Session& session);

// What this node has been doing, and whom it sees.
struct Activity {
  struct Node {
    std::string address;
    bool is_self = false;
    bool is_up = false;
    std::size_t partitions = 0;
  };

  std::vector<Node> nodes;
  RecentCounts::Counts counts;
  Histogram::Totals read_times;
  Histogram::Totals write_times;
};
Result<Activity> node_activity(Session& session);

// These are as the methods of Admin. A change takes `admin` on the cluster.
Task<Result<RebalancePlan>> rebalance(Session& session, std::optional<std::uint64_t> partitions, bool apply);
Task<Status> stage_departure(Session& session, Departure how, const std::string& address,
                             const std::string& replacement);
Result<std::int64_t> undo_for(Session& session);
Task<Status> set_undo_for(Session& session, std::int64_t length);

}  // namespace dendro::service
