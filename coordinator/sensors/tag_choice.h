// Choosing series by their tags. A series has those that its serial shows, or else those of its description.
#pragma once

#include "coordinator/sensors/sensors.h"

namespace dendro {

// Narrows the query's filter to the series that have its tags.
Task<Status> choose_by_tags(Coordinator& coordinator, SensorQuery& query);

}  // namespace dendro
