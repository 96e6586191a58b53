#pragma once

#include "coordinator/sensors/sensors.h"
#include "formats/text/json_tree.h"
#include "formats/text/zone.h"

namespace dendro {

// {"labels": {"north pier": [{"serial", "channel", "from", "to"}, ...], ...}}. Dates are in `zone`, or in UTC.
Result<std::vector<Label>> parse_labels(const JsonNode& json, Nanos now, const std::optional<Zone>& zone);

}  // namespace dendro
