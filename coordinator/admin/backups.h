#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/task.h"
#include "coordinator/admin/admin.h"
#include "ring/document/document.h"

namespace dendro {

class Coordinator;
class StepLog;

// With all lists empty, everything.
struct BackupSelection {
  std::vector<BucketId> buckets;
  std::vector<std::string> companies;
  std::vector<std::string> tables;
};

struct BackupSettings {
  std::map<BucketId, BucketSettings> buckets;
  std::map<std::string, Company> companies;
  std::map<std::string, Schema, std::less<>> tables;
  std::map<BucketId, Quota> quotas;
  AccessList access;
  std::vector<std::string> revoked_tokens;
  DENDRO_FIELDS(buckets, companies, tables, since<2>(quotas), since<2>(access), since<2>(revoked_tokens))
};

// True if the settings of this bucket or type apply to one of the buckets.
bool concerns(const BucketId& settings, const std::set<BucketId>& buckets);
// True if one of the buckets counts toward the quota of this owner.
bool owns_any(const BucketId& owner, const std::set<BucketId>& buckets);

// An object, a data type, a table's record, or a piece of a series-day, whose bucket is then the company. It names no
// node and no ring. See saved_state.h for the other kinds.
struct BackupRecord {
  Key key;
  std::string copy;
  DENDRO_FIELDS(key, copy)
};

struct RecordContents {
  std::uint64_t objects = 0;
  std::uint64_t readings = 0;
  std::vector<std::string> refusals;  // After a restore: why records of tables were left out.
};

// Checks a record all through, and counts what restoring it would write.
Result<RecordContents> inspect_record(const BackupRecord& record);
// The same record of sensor data, for another company.
Result<BackupRecord> rename_company(BackupRecord record, const std::string& company);

class BackupStream {
 public:
  virtual ~BackupStream() = default;
  virtual const BackupSettings& settings() const = 0;
  // The next records in key order, usually about a MiB. Empty at the end.
  virtual Task<Result<std::vector<BackupRecord>>> next() = 0;
};

// Backs up and restores, from one loop, while the cluster serves.
class Backups {
 public:
  explicit Backups(Coordinator& coordinator) : coordinator_(coordinator) {}

  // The stream holds every write that was acknowledged before this call. A chosen bucket or company that has neither
  // data nor settings is Errc::not_found.
  Task<Result<std::unique_ptr<BackupStream>>> open(const BackupSelection& selection);
  // Call it before restore(). A bucket that has data keeps its back end, a company that exists its settings, and an
  // owner that has a quota keeps that.
  Task<Status> restore_settings(const BackupSettings& settings, StepLog& log);
  // Writes new versions: they replace what their keys or instants hold now, and leave all else. Harmless to repeat.
  // Returns what was written, which leaves out the readings that the company's retention has expired.
  Task<Result<RecordContents>> restore(std::vector<BackupRecord> records, StepLog& log);

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
