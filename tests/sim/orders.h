// Operations on the readings of one series, as a client would ask for them.
#pragma once

#include <map>

#include "coordinator/operations/operation_id.h"
#include "tests/sim/requests.h"

namespace dendro::sim {

using HeldValues = std::map<Nanos, double>;

// A client asks again, under the same id, until it is told that it is done.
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
  Task<Result<OperationId>> open() const;
  Task<Status> carry_out(Order order) const;
  // As they come, so an instant may show twice.
  Task<Result<std::vector<Point>>> readings() const;

  // If the clocks of a majority have jumped, an id may be too old. The order then gets another, and is no longer one
  // operation. True if so.
  Task<bool> reopen_if_refused(Order& order, const Status& outcome) const;

 private:
  Cluster& cluster_;
  std::string company_;
};

}  // namespace dendro::sim
