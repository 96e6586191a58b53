// Operations, as a client would ask for them.
#pragma once

#include <map>

#include "coordinator/operations/operation_log.h"
#include "tests/sim/requests.h"

namespace dendro::sim {

using HeldValues = std::map<Nanos, double>;

// For a request of the operation with that id.
Result<OperationLog> begin_order(Coordinator& coordinator, std::optional<OperationId> id);
Task<Result<OperationId>> open_order(Cluster& cluster);
// If the clocks of a majority have jumped, an id may be too old. It then gets another, and the order is no longer one
// operation. True if so.
Task<bool> reopen_if_refused(Cluster& cluster, OperationId& id, const Status& outcome);
// Gives `undo` the steps of an operation, the newest first.
Task<Status> for_each_step(Coordinator& coordinator, BucketId bucket, OperationId id,
                           std::function<Task<Status>(std::string_view)> undo);

// On the readings of one series. A client asks again, under the same id, until it is told that it is done.
struct Order {
  enum class Kind : std::uint8_t { live, ingest, replace, erase, replace_span, undo };
  Kind kind = Kind::live;
  OperationId id;
  HeldValues values;
  TimeSpan span;  // To erase. A replace takes only the days that it has values on.
  OperationId undone;
};

class Operator {
 public:
  Operator(Cluster& cluster, std::string name) : cluster_(cluster), company_(std::move(name)) {}

  // Each goes through any node.
  Task<Result<OperationId>> open() const { return open_order(cluster_); }
  Task<Status> carry_out(Order order) const;
  // As they come, so an instant may show twice.
  Task<Result<std::vector<Point>>> readings() const;

 private:
  Cluster& cluster_;
  std::string company_;
};

}  // namespace dendro::sim
