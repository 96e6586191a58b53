#pragma once

#include "tests/sim/workloads.h"

namespace dendro::sim {

// Runs a workload on a healthy cluster until it has had a few writes acknowledged and a few reads checked. Fails if
// that does not happen, or if any write is turned away or left with an unknown outcome.
Task<Status> make_progress(Workload& workload);

}  // namespace dendro::sim
