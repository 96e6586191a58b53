#pragma once

#include "tests/sim/cluster.h"

namespace dendro::sim {

// Amid a storm's faults almost any request may fail or be slow. So each storm ends with a trial: one chosen fault on
// the healthy cluster, under which more is promised. `members` are all ready.
Task<Status> run_trial(Cluster& cluster, const std::vector<Machine*>& members);

// A disk or a link that is slow, or hangs.
Sickness any_sickness(World& world);

}  // namespace dendro::sim
