#pragma once

#include "coordinator/operations/operation_log.h"
#include "formats/backup/archive.h"
#include "service/session.h"

namespace dendro::service {

// A backup as the bytes of its file, a piece at a time.
class BackupFile {
 public:
  // Takes `admin` on the cluster. It reads the first records, so that most failures come before any byte.
  static Task<Result<BackupFile>> open(Session& session, const BackupSelection& selection);

  // Empty after the last piece.
  Task<Result<std::string>> next();

 private:
  enum class Stage : std::uint8_t { head, first_records, records, ended };

  explicit BackupFile(Session& session) : session_(session) {}

  Session& session_;
  BackupHead head_;
  std::unique_ptr<BackupStream> stream_;
  std::vector<BackupRecord> records_;
  BackupWriter writer_;
  Stage stage_ = Stage::head;
};

struct Restored {
  RecordContents contents;
  OperationOutcome operation;
  std::vector<std::string> notices;
};

// Reads a backup from the session's upload, and holds it in memory to check all of it before anything is written.
// `dendro restore` sends a large backup as many small ones. Takes `admin` on the cluster.
Task<Result<Restored>> restore_backup(Session& session, const OperationOptions& options = {});

}  // namespace dendro::service
