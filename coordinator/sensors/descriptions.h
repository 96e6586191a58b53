// A series whose serial is not its lines' whole name keeps that name as its *description*, and so has their tags. Each
// description is a record of its own, beside the company's readings. Of format level 2.
#pragma once

#include "coordinator/operations/step_log.h"
#include "coordinator/quorum/scan.h"
#include "storage/sensor/series_key.h"

namespace dendro {

struct Description {
  std::string line_name;  // Empty for none.
  Nanos time = 0;         // Of the reading that brought it.
  DENDRO_FIELDS(line_name, time)
  bool operator==(const Description&) const = default;
};

struct DescribedSeries {
  SeriesName series;
  Description description;
  DENDRO_FIELDS(series, description)
};

struct DescriptionChange {
  SeriesName series;
  Description before;
  Description after;
  DENDRO_FIELDS(series, before, after)
};

// Those of the company that has this bucket.
class Descriptions {
 public:
  Descriptions(Coordinator& coordinator, std::string bucket, Quorums quorums = {})
      : coordinator_(coordinator), bucket_(std::move(bucket)), quorums_(quorums) {}

  // One for each series.
  Task<Result<std::vector<Description>>> read(std::span<const SeriesName> series) const;
  // False only if there is none.
  Task<Result<bool>> has_any() const;
  // All of them, a page at a time. None at the end.
  Task<Result<std::vector<DescribedSeries>>> next();
  // Gives each series its description unless it has one, and leaves the one that stands in its place. Of claims that
  // race, one replica picks the winner. `log` may be null, here and below.
  Task<Status> claim(std::vector<DescribedSeries>& claims, StepLog* log) const;
  // Passes over each that is no longer as it was before. But of those that bring the tags of later readings of one
  // measurement, the latest wins in any order.
  Task<Status> change(std::vector<DescriptionChange> changes, StepLog* log) const;

  // Its name in the bucket.
  static std::string name_of(const SeriesName& series);

 private:
  std::vector<Key> keys_of(std::span<const SeriesName> series) const;
  bool writes(const StepLog* log) const;
  Task<Status> keep_step(const std::vector<DescriptionChange>& made, StepLog* log) const;
  Task<Status> claim_one(DescribedSeries& claim) const;
  // Returns whether a series has lost its description, or got an earlier one back.
  Task<Result<bool>> change_some(std::span<DescriptionChange> changes, StepLog* log) const;

  Coordinator& coordinator_;
  std::string bucket_;
  Quorums quorums_;
  std::optional<Scan> scan_;
};

}  // namespace dendro
