// Regroups the records of a backup for the requests that restore it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "coordinator/admin/backups.h"

namespace dendro {

// Passes records on in their order, in groups that each make a backup of at most limits::upload_body_bytes. A sensor
// day that is larger is cut into its chunks. Any other such record is a group by itself.
class RecordGroups {
 public:
  using Sink = std::function<Status(std::span<const BackupRecord>)>;

  explicit RecordGroups(Sink sink) : sink_(std::move(sink)) {}

  Status add(BackupRecord record);
  // Passes on what is left.
  Status flush();

 private:
  Status append(BackupRecord record);

  Sink sink_;
  std::vector<BackupRecord> group_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
