#pragma once

#include "coordinator/sensors/catalogue_walk.h"
#include "coordinator/sensors/sensor_days.h"

namespace dendro {

// Keeps the reference.
SeriesFilter filter_for(const std::set<SeriesName>& wanted);

// Finds a company's series, a page at a time, without their units, intervals and tags. It asks the replicas'
// catalogues, and scans the days where those cannot tell.
class SeriesWalk {
 public:
  // Keeps the references.
  SeriesWalk(Coordinator& coordinator, const SensorQuery& query);

  // Reads on until a page is whole, or there are no more.
  Task<Status> fill();
  const std::vector<SeriesInfo>& found() const { return found_; }
  // None at the end.
  Task<Result<std::vector<SeriesInfo>>> next();

 private:
  ScanSpec scan_of(const SeriesFilter& filter) const;
  Task<Status> take_from_catalogues();
  Task<Result<std::vector<SeriesInfo>>> scan_disputed(const std::vector<SeriesName>& disputed);
  Status add(const Found& day, std::vector<SeriesInfo>& found);

  Coordinator& coordinator_;
  const SensorQuery& query_;
  const std::string bucket_;
  const Nanos kept_from_;
  SeriesOfKeys names_;
  // At most one is set, and neither at the end.
  std::optional<CatalogueWalk> catalogues_;
  std::optional<Scan> scan_;
  std::vector<SeriesInfo> found_;
};

}  // namespace dendro
