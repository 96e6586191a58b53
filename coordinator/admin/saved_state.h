// What a backup holds beside data and settings: marks, the audit log, tokens and roles. All of format level 2.
#pragma once

#include "coordinator/admin/backups.h"
#include "coordinator/operations/audit_log.h"
#include "coordinator/sensors/descriptions.h"
#include "coordinator/sensors/marks.h"

namespace dendro {

// A mark, a profile or a description is a record of its company's bucket under `marks_type`, and an entry one of the
// audit bucket. Its copy is its msgpack.
bool is_saved_mark(const Key& key);
bool is_saved_entry(const Key& key);
// Of those that is_saved_mark() takes.
bool is_saved_profile(const Key& key);
bool is_saved_description(const Key& key);
Result<SpanMark> saved_mark(const BackupRecord& record);
Result<Profile> saved_profile(const BackupRecord& record);
Result<DescribedSeries> saved_description(const BackupRecord& record);
Result<AuditEntry> saved_entry(const BackupRecord& record);
Result<BackupRecord> record_of_mark(std::string_view company, const SpanMark& mark);
Result<BackupRecord> record_of_profile(std::string_view company, const Profile& profile);
Result<BackupRecord> record_of_description(std::string_view company, const DescribedSeries& described);
// Of the company's present incarnation, it names the bucket as the backup's readings do.
BackupRecord record_of_entry(const Document& document, AuditEntry entry);

// The tokens without roles whose grants all name owners of those buckets, and all that is revoked.
void keep_access_to(const std::set<BucketId>& buckets, BackupSettings& settings);
// Adds the tokens and roles that the cluster neither has nor has revoked. It also learns which the backup knows to be
// revoked.
// Returns how many it added.
Task<Result<std::size_t>> restore_access(Coordinator& coordinator, const BackupSettings& settings);

// Each takes the records of its kind. An entry that the log has stays as it is, so no backup can change one.
Task<Status> restore_marks(Coordinator& coordinator, const std::vector<BackupRecord>& records, StepLog& log);
// A series that has one keeps it.
Task<Status> restore_descriptions(Coordinator& coordinator, const std::vector<BackupRecord>& records, StepLog& log);
Task<Status> restore_audit(Coordinator& coordinator, const std::vector<BackupRecord>& records);

}  // namespace dendro
