#pragma once

#include "tests/sim/workloads.h"

namespace dendro::sim {

struct StormReport {
  std::vector<std::string> violations;
  std::map<std::string, Verdict> workloads;  // By name, as they stood when the faults stopped.
  std::uint64_t epochs = 0;
  std::uint64_t fingerprint = 0;
};

// Runs concurrent clients through faults and ring changes, all drawn from `seed`. Then it heals the cluster, and checks
// that the replicas converge, that tombstones and foreign keys go, that repair falls silent, and that every workload
// gets its reads and writes through again.
StormReport run_storm(std::uint64_t seed);

}  // namespace dendro::sim
