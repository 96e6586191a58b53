// Backups on the client's disk.
#pragma once

#include <map>
#include <string>

#include "base/descriptor.h"
#include "formats/backup/archive.h"

namespace dendro {

// Checks a backup all through as it passes, and counts what it holds.
class BackupSurvey {
 public:
  BackupSurvey();
  BackupSurvey(const BackupSurvey&) = delete;
  BackupSurvey& operator=(const BackupSurvey&) = delete;

  Status feed(std::string_view piece);
  Status finish() const { return reader_.finish(); }

  std::uint64_t bytes() const { return bytes_; }
  const BackupHead& head() const { return head_; }
  // Each bucket that has data or settings. A company is a bucket of the type "sensors".
  const std::map<BucketId, RecordContents>& buckets() const { return buckets_; }
  std::string text() const;
  std::string json() const;

 private:
  Status note_head(BackupHead head);
  Status note_records(const std::vector<BackupRecord>& records);
  RecordContents total() const;

  BackupReader reader_;
  BackupHead head_;
  std::map<BucketId, RecordContents> buckets_;
  std::uint64_t bytes_ = 0;
};

// "bucket", "company" or "table".
std::string_view kind_of(const BucketId& bucket);
// As the user names it, which for a table is without its incarnation.
std::string_view own_name_of(const BucketId& bucket);
// "12 objects and 3,400 readings".
std::string contents_text(const RecordContents& contents);

// A backup to read. "-" is standard input.
class BackupSource {
 public:
  using Sink = std::function<Status(std::string_view piece)>;

  static Result<BackupSource> open(const std::string& path);
  // Reads all of it into `survey`. With `keep`, what comes from a pipe is copied to a nameless file for replay().
  Status check(BackupSurvey& survey, bool keep);
  // Reads it once more, after check().
  Status replay(const Sink& sink);

 private:
  BackupSource(std::string name, Descriptor file);
  Status read_through(const Sink& sink);

  std::string name_;
  Descriptor file_;
  off_t start_;  // Negative for a pipe.
};

}  // namespace dendro
