#pragma once

#include "tests/sim/workloads.h"

namespace dendro::sim {

struct StormReport {
  Verdict verdict;
  std::uint64_t epochs = 0;
  std::uint64_t fingerprint = 0;
};

// Runs concurrent clients through faults and ring changes, all drawn from `seed`. Then it heals the cluster, and checks
// that the replicas converge, that tombstones and foreign keys go, and that repair falls silent.
StormReport run_storm(std::uint64_t seed);

}  // namespace dendro::sim
