#pragma once

#include <cstdint>
#include <memory>

#include "base/task.h"
#include "coordinator/admin/admin.h"
#include "coordinator/usage/quota_counts.h"
#include "ring/placement/topology.h"
#include "storage/engine/engine.h"
#include "vnode/job_report.h"

namespace dendro {

// A member that is up, as this node sees it.
struct MemberHealth {
  std::string address;
  bool is_self = false;
  Ailment ailment = Ailment::none;
  Duration clock_skew{};
};

// How the cluster looks from this node. Partitions are counted at the default number of copies.
struct Health {
  std::uint64_t epoch = 0;
  Level level = first_level;
  std::uint32_t members = 0;
  std::uint32_t members_up = 0;
  std::uint32_t members_sick = 0;  // Of those.
  std::uint32_t partitions = 0;
  std::uint32_t copies = 0;            // That each partition should have.
  std::uint32_t under_replicated = 0;  // Partitions with a replica that is down, or passed over as sick.
  std::uint32_t without_quorum = 0;    // Those among them that cannot be served.
  bool ring_changing = false;
  std::vector<MemberHealth> up;
  bool clocks_in_doubt = false;  // It can reach other nodes, but cannot tell the time from their clocks.
  QuotaCounts quotas;
  // Of this node itself.
  bool catching_up = false;  // It has yet to compare its data with a peer that it has been apart from.
  bool rebuilding = false;
  bool damaged = false;
  bool accepts_writes = true;
  DiskCondition disk;
  std::vector<JobReport> jobs;
};

// Tells how a node is doing, from one loop, without a message to any other.
class Vitals {
 public:
  explicit Vitals(Coordinator& coordinator) : coordinator_(coordinator) {}

  std::shared_ptr<const Topology> topology() const;
  std::int64_t time() const;
  Health health() const;
  // Whether the node may lack a change of the settings that has been acknowledged, such as the drop of a company.
  bool may_be_behind() const;
  // Waits a moment for that to end, and fails if it does not.
  Task<Status> catch_up();
  Task<Result<NodeReport>> report();

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
