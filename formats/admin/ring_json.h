// The JSON of the /ring routes, both ways, so that the commands can work on the same structs as the node.
#pragma once

#include <string>
#include <string_view>

#include "coordinator/admin/admin.h"

namespace dendro {

std::string_view name_of(MemberState state);
std::string_view name_of(ChangeStage stage);

std::string json_of(const RingStatus& status);
std::string json_of(const RebalancePlan& plan);
std::string json_of(const Location& location);

Result<RingStatus> parse_ring_status(std::string_view json);
Result<RebalancePlan> parse_rebalance_plan(std::string_view json);
Result<Location> parse_location(std::string_view json);

// How many nodes may be down, with every key of a default bucket still readable and writable.
std::size_t failures_tolerated(const RingStatus& status);

}  // namespace dendro
