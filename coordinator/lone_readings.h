// The short cut for a live batch, which brings one reading for each of many series.
#pragma once

#include "coordinator/quorum/change_list.h"
#include "coordinator/sensors.h"
#include "vnode/site.h"

namespace dendro {

// Asks a quorum which of the lone readings are plainly new, all in one question. Those go into `changes`, which must be
// empty. Returns the indexes of all other deliveries, which need the full question.
Task<Result<std::vector<std::uint32_t>>> screen_lone_readings(Site& site, const std::string& company,
                                                              const std::vector<Delivery>& deliveries, Nanos kept_from,
                                                              const Quorums& quorums, ChangeList& changes);

}  // namespace dendro
