#pragma once

#include <set>
#include <string>

#include "coordinator/sensors/sensors.h"

namespace dendro {

// The names in what a query has found so far.
struct SeenNames {
  std::set<std::string_view> serials;
  std::set<std::string_view> channels;
};

template <class WithSeries>
SeenNames names_among(const std::vector<WithSeries>& found) {
  SeenNames seen;
  for (const WithSeries& item : found) {
    seen.serials.insert(item.series.serial);
    seen.channels.insert(item.series.channel);
  }
  return seen;
}

// Tells a mistyped name from an empty span, with Errc::not_found. That takes every partition, and must not fail a query
// whose own partitions are there. So a name that cannot be ruled out is taken to exist.
class KnownNames {
 public:
  // Keeps the references.
  KnownNames(Coordinator& coordinator, const std::string& company, const Quorums& quorums)
      : coordinator_(coordinator), company_(company), quorums_(quorums) {}

  // Fails if the company has no readings, and no setting, quota or grant names it.
  Task<Status> check_company() const;
  // Also fails if a serial or channel without a wildcard has no readings at any time. What is `seen` takes no scan.
  Task<Status> check_filter(const SeriesFilter& filter, const SeenNames& seen) const;
  // Likewise for each source of each label, unless the company no longer keeps any of that source's span.
  Task<Status> check_labels(const std::vector<Label>& labels) const;

 private:
  Task<Result<bool>> may_exist(SeriesFilter filter) const;
  // The error for a name without readings, which may be that the company itself is unknown.
  Task<Status> lacks(std::string what) const;

  Coordinator& coordinator_;
  const std::string& company_;
  const Quorums& quorums_;
};

}  // namespace dendro
