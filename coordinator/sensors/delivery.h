#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/sensor/day_facts.h"
#include "storage/sensor/series_key.h"

namespace dendro {

// Readings of one series and one UTC day, on their way in.
struct Delivery {
  SeriesName series;
  std::string unit;    // Empty if not declared.
  Nanos interval = 0;  // Zero if not declared.
  std::string chunk;   // At most limits::chunk_readings finite values, at times that strictly increase.
  DENDRO_FIELDS(series, unit, interval, chunk)
  // A span of the same day, whose readings are erased in the same step, except those of this call.
  std::optional<TimeSpan> replaces;
  // What corrections remember, for readings that have been stored before. The first has one for each reading, or none.
  std::vector<FormerValues> formers;
  std::vector<Superseded> superseded;
  bool provisional = false;  // As in a Mark.
  std::string line_name;  // Of the lines that it came from, unless that is its serial. Sensors::write passes over it.
};

// Adds the deliveries that store a part of a day again, apart for each unit and for what is provisional, and returns
// their span.
Result<TimeSpan> deliveries_of_part(const SeriesName& series, const DayFacts& facts, std::string_view part,
                                    std::vector<Delivery>& deliveries);

}  // namespace dendro
