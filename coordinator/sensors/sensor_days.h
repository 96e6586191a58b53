// Walking a company's series-days.
#pragma once

#include "coordinator/quorum/scan.h"
#include "storage/sensor/day_filter.h"
#include "storage/sensor/day_questions.h"

namespace dendro {

// It takes the name of the company's bucket. Requires a span that is not empty. Each node scans a long one on up to
// `shares` threads.
ScanSpec day_scan(const std::string& company, const SeriesFilter& filter, TimeSpan span, const Quorums& quorums,
                  std::size_t shares = 1);

// Names the series of each key of a scan, parsing it once for all its days.
class SeriesOfKeys {
 public:
  explicit SeriesOfKeys(std::string company) : company_(std::move(company)) {}
  Result<const SeriesName*> of(std::string_view name);

 private:
  std::string company_;
  std::string prefix_;
  SeriesName series_;
};

// Calls `visit` with the series and the extent of each day that has readings, until it returns false.
using DayVisitor = std::function<bool(const SeriesName&, const DayExtent&)>;
Task<Status> for_each_day(Coordinator& coordinator, ScanSpec spec, const DayVisitor& visit);

// Whether any series of the filter has a reading on a day of the span.
Task<Result<bool>> has_readings(Coordinator& coordinator, const std::string& company, SeriesFilter filter,
                                TimeSpan span, Quorums quorums);

}  // namespace dendro
