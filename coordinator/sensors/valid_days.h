// Leaves out of queries what is marked invalid. Replicas know nothing of marks: a day that is hidden in part is asked
// again for each part that is not, so all other days keep to their summaries.
#pragma once

#include <deque>

#include "coordinator/quorum/scan.h"
#include "coordinator/sensors/marks.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {

// Null if the query wants all readings.
Task<Result<std::shared_ptr<const Marks>>> marks_for(Coordinator& coordinator, const SensorQuery& query);

// A scan with a ReadingsQuestion. `marks` may be null, and then nothing is left out.
class ValidDays {
 public:
  ValidDays(Coordinator& coordinator, ScanSpec spec, ReadingsQuestion question, std::shared_ptr<const Marks> marks);
  // As Scan::next().
  Task<Result<std::vector<Found>>> next();

 private:
  // An answer of the scan, or a part of a day that is yet to be asked for.
  struct Waiting {
    Found found;
    std::optional<TimeSpan> part;
    std::string resume;
  };

  Status sort_out(Found day);
  Task<Result<Found>> read_part(Waiting& waiting);

  Coordinator& coordinator_;
  std::string bucket_;
  Quorums quorums_;
  ReadingsQuestion question_;
  std::shared_ptr<const Marks> marks_;
  Scan scan_;
  std::deque<Waiting> waiting_;
  SeriesOfKeys names_;
  SeriesName series_;
  std::vector<TimeSpan> invalid_;  // Of that series.
  std::string cut_day_;            // The last that was hidden in part. The rest of its answer is passed over.
};

// The readings of the series' last instant in `span` that lies in none of the invalid spans. None if there is none.
Task<Result<std::vector<Section>>> latest_valid(Coordinator& coordinator, const std::string& bucket,
                                                const SeriesName& series, TimeSpan span,
                                                const std::vector<TimeSpan>& invalid, const Quorums& quorums);

}  // namespace dendro
