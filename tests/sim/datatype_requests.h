// What a client can ask of a simulated node's data types.
#pragma once

#include "coordinator/objects/datatypes.h"
#include "tests/sim/cluster.h"

namespace dendro::sim {

Task<Result<DatatypeOutcome>> operate(Cluster& cluster, Machine* machine, Key key, Operation operation);
// The payloads by path. None if there is no such value.
Task<Result<std::map<std::string, std::string>>> read_payloads(Cluster& cluster, Machine* machine, Key key);

}  // namespace dendro::sim
