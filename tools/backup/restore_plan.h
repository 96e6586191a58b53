#pragma once

#include <string>
#include <vector>

#include "net/client/client.h"
#include "tools/backup/restore_flags.h"

namespace dendro {

// What a restore is to send, given what the cluster already holds.
struct RestorePlan {
  RestoreChoice choice;
  BackupSettings settings;
  std::uint64_t readings = 0;
  std::vector<std::string> notices;
};

// Changes nothing. Refuses a new name that is taken, and flags that leave no reading. Requires a checked source.
Result<RestorePlan> plan_restore(Client& client, const RestoreFlags& flags, BackupSource& source,
                                 const BackupSurvey& survey);

// Reads the backup again, and gives `visit` the chosen part of each record. `progress` learns the size of each piece.
Status for_each_chosen(BackupSource& source, const RestoreChoice& choice,
                       const std::function<Status(BackupRecord)>& visit,
                       const std::function<void(std::size_t bytes)>& progress = {});

}  // namespace dendro
