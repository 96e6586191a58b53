// What a restore takes out of a backup, and under which name.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/admin/backups.h"
#include "storage/sensor/day_filter.h"

namespace dendro {

struct RestoreChoice {
  std::set<BucketId> buckets;             // As the backup names them.
  std::optional<std::string> new_name;    // Of the one company, table or bucket.
  SeriesFilter series;                    // Of the companies.
  std::map<std::string, TimeSpan> spans;  // By company. One that is not listed is taken for all time.
  bool everything = false;                // Then it also takes the audit log of the cluster itself.

  bool takes_part_of_companies() const { return series != SeriesFilter() || !spans.empty(); }
  // What a chosen bucket becomes.
  BucketId renamed(const BucketId& bucket) const;
  // The settings of the chosen buckets and of their types, under their new names.
  BackupSettings settings_among(const BackupSettings& all) const;
  // The chosen part of a record, under its new name. Empty if there is none.
  Result<std::optional<BackupRecord>> take(BackupRecord record) const;
};

}  // namespace dendro
