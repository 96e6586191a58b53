// Lists a company's series from the replicas' catalogues, so that the cost does not grow with their age.
//   1. The nodes have the roles that a scan would give them. Each sums the digests of a series' days, by role.
//   2. If the witnesses' sums are those of the answerers, a quorum holds the same days, and the answers stand.
//   3. If they are so without the series' last day, as while readings are on their way, that is read by quorum.
//   4. Any other series is *disputed*, and is left to a scan of its days, which also repairs it.
#pragma once

#include "coordinator/quorum/scan.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {

struct CataloguedSeries {
  std::vector<SeriesInfo> agreed;  // In order, with their last days.
  std::vector<SeriesName> disputed;
};

class CatalogueWalk {
 public:
  // `days` is the day_scan() that it stands for, with one key filter. Readings before `kept_from` do not count.
  CatalogueWalk(Coordinator& coordinator, ScanSpec days, Nanos kept_from)
      : coordinator_(coordinator), days_(std::move(days)), kept_from_(kept_from) {}

  bool finished() const { return finished_; }
  // The first name that next() has yet to cover.
  const std::string& position() const { return days_.from; }
  // Empty if the catalogues cannot tell, as while one is being built.
  Task<Result<std::optional<CataloguedSeries>>> next();

 private:
  struct Reports;
  Task<Result<std::optional<Reports>>> ask_replicas(const Attempts& attempts);
  Task<Result<CataloguedSeries>> weigh(Reports reports);

  Coordinator& coordinator_;
  ScanSpec days_;
  Nanos kept_from_;
  std::vector<NodeId> shunned_;
  bool finished_ = false;
};

}  // namespace dendro
