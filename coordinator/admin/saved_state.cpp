#include "coordinator/admin/saved_state.h"

#include <numeric>

#include "coordinator/cluster/control.h"
#include "coordinator/operations/drops.h"
#include "coordinator/operations/settings_step.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/tables/definitions.h"
#include "ring/document/dropping.h"
#include "ring/document/system_buckets.h"

namespace dendro {
namespace {

constexpr std::size_t entries_restored_at_once = 256;
constexpr std::string_view profile_key_start = "profile ";
constexpr std::string_view description_key_start = "series ";

// The bucket that an entry of the backup is about in this cluster.
BucketId bucket_here(const Document& document, const BucketId& saved) {
  const BucketId owner = owner_of(saved);
  const auto table = document.tables.find(owner.name);
  const bool is_present = saved.type == tables_type
                              ? table != document.tables.end() && takes_backup_of(owner.name, table->second, saved.name)
                              : saved == owner;
  return is_present ? document.bucket_of(owner).value_or(saved) : saved;
}

Task<Status> add_missing_entries(Coordinator& coordinator, std::span<const AuditEntry> entries) {
  std::vector<Key> keys;
  keys.reserve(entries.size());
  for (const AuditEntry& entry : entries) keys.push_back(audit_key(entry.id, entry.head.bucket));
  // One that the log has for an earlier company of its name belongs to that one. These keys follow the others.
  std::vector<std::size_t> entry_of(entries.size());
  std::iota(entry_of.begin(), entry_of.end(), 0);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const BucketId owner = owner_of(entries[i].head.bucket);
    if (owner.type != sensors_type || owner == entries[i].head.bucket) continue;
    std::vector<BucketId> earlier = dropped_buckets(coordinator.topology()->document(), owner);
    earlier.push_back(owner);
    for (const BucketId& bucket : earlier) {
      keys.push_back(audit_key(entries[i].id, bucket));
      entry_of.push_back(i);
    }
  }
  const Inquiry any{.ask = Ask::live};
  const Quorums quorums;
  Attempts attempts(coordinator);
  CO_TRY_ASSIGN(const auto held, co_await read_agreed(coordinator, keys, any, quorums));
  ChangeList changes{std::string(keys.front().prefix())};
  std::vector<bool> logged(entries.size());
  for (std::size_t i = 0; i < keys.size(); ++i) logged[entry_of[i]] = logged[entry_of[i]] || held[i].digest != 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (logged[i] || has_expired(entries[i].expires, coordinator.time())) continue;
    changes.add(keys[i],
                audit_copy(entries[i].head, {.effect = entries[i].effect}, coordinator.time(), entries[i].expires));
    if (const auto& undo = entries[i].undone_by) changes.add(keys[i], undone_copy(*undo));
  }
  const Write write{quorums};
  if (changes.size() > 0) CO_TRY(co_await replicate(coordinator, changes, write, attempts));
  co_return ok;
}

}  // namespace

bool is_saved_mark(const Key& key) { return key.type() == marks_type; }
bool is_saved_profile(const Key& key) { return is_saved_mark(key) && key.name().starts_with(profile_key_start); }
bool is_saved_description(const Key& key) {
  return is_saved_mark(key) && key.name().starts_with(description_key_start);
}
bool is_saved_entry(const Key& key) { return key.type() == audit_bucket().type; }

Result<SpanMark> saved_mark(const BackupRecord& record) {
  TRY(check_sensor_name("company", record.key.bucket()));
  TRY_ASSIGN(SpanMark mark, decode<SpanMark>(record.copy, "mark"));
  TRY(check_mark(mark));
  return mark;
}

Result<Profile> saved_profile(const BackupRecord& record) {
  TRY(check_sensor_name("company", record.key.bucket()));
  TRY_ASSIGN(Profile profile, decode<Profile>(record.copy, "profile"));
  TRY(check_profile(profile));
  return profile;
}

Result<BackupRecord> record_of_profile(std::string_view company, const Profile& profile) {
  TRY_ASSIGN(Key key, Key::make(marks_type, company, std::string(profile_key_start) + profile.name));
  return BackupRecord{std::move(key), encode(profile)};
}

Result<DescribedSeries> saved_description(const BackupRecord& record) {
  TRY(check_sensor_name("company", record.key.bucket()));
  TRY_ASSIGN(DescribedSeries described, decode<DescribedSeries>(record.copy, "description of a series"));
  TRY(check_sensor_name("serial", described.series.serial));
  TRY(check_sensor_name("channel", described.series.channel));
  TRY(check_sensor_name("serial", described.description.line_name));
  return described;
}

Result<BackupRecord> record_of_description(std::string_view company, const DescribedSeries& described) {
  TRY_ASSIGN(Key key, Key::make(marks_type, company,
                                std::string(description_key_start) + Descriptions::name_of(described.series)));
  return BackupRecord{std::move(key), encode(described)};
}

Result<AuditEntry> saved_entry(const BackupRecord& record) {
  return decode<AuditEntry>(record.copy, "entry of the audit log");
}

Result<BackupRecord> record_of_mark(std::string_view company, const SpanMark& mark) {
  TRY_ASSIGN(Key key, Key::make(marks_type, company, mark.id()));
  return BackupRecord{std::move(key), encode(mark)};
}

BackupRecord record_of_entry(const Document& document, AuditEntry entry) {
  BucketId& bucket = entry.head.bucket;
  const BucketId owner = owner_of(bucket);
  if (bucket.type == sensors_type && document.bucket_of(owner) == bucket) {
    bucket = owner;
  } else if (bucket.type == sensors_type && bucket == owner) {
    bucket.name += incarnation_mark;
  }
  return {audit_key(entry.id, bucket), encode(entry)};
}

void keep_access_to(const std::set<BucketId>& buckets, BackupSettings& settings) {
  const auto is_within = [&](const Grant& grant) { return owns_any(owner_named_by(grant), buckets); };
  settings.access.roles.clear();
  std::erase_if(settings.access.tokens, [&](const auto& token) {
    return !token.second.roles.empty() || !std::ranges::all_of(token.second.grants, is_within);
  });
}

Task<Result<std::size_t>> restore_access(Coordinator& coordinator, const BackupSettings& settings) {
  std::size_t added = 0;
  if (settings.access == AccessList() && settings.revoked_tokens.empty()) co_return added;
  DocumentEdit add = [&](Document& document) {
    AccessList& access = document.access;
    for (const std::string& id : settings.revoked_tokens) {
      if (!access.tokens.contains(id)) document.revoke(id);
    }
    const std::size_t before = access.tokens.size() + access.roles.size();
    access.roles.insert(settings.access.roles.begin(), settings.access.roles.end());
    for (const auto& [id, token] : settings.access.tokens) {
      if (!document.is_revoked(id)) access.tokens.emplace(id, token);
    }
    added = std::max(added, access.tokens.size() + access.roles.size() - before);
    return Status(ok);
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(add)));
  co_return added;
}

Task<Status> restore_marks(Coordinator& coordinator, const std::vector<BackupRecord>& records, StepLog& log) {
  std::map<std::string, MarksChange> changes;
  for (const BackupRecord& record : records) {
    if (!is_saved_mark(record.key) || is_saved_description(record.key)) continue;
    const std::string bucket = coordinator.topology()->document().company_bucket(record.key.bucket());
    if (is_saved_profile(record.key)) {
      CO_TRY_ASSIGN(changes[bucket].added_profiles.emplace_back(), saved_profile(record));
    } else {
      CO_TRY_ASSIGN(changes[bucket].added.emplace_back(), saved_mark(record));
    }
  }
  const SettingsStep creation{SettingsStep::Kind::creation};
  for (auto& [name, change] : changes) {
    const BucketId bucket{std::string(sensors_type), name};
    if (!knows_company(coordinator.topology()->document(), owner_of(bucket).name))
      CO_TRY(co_await keep_settings_step(log, bucket, creation));
    CO_TRY(co_await change_marks(coordinator, name, std::move(change), &log));
  }
  co_return ok;
}

Task<Status> restore_descriptions(Coordinator& coordinator, const std::vector<BackupRecord>& records, StepLog& log) {
  std::map<std::string, std::vector<DescriptionChange>> changes;
  for (const BackupRecord& record : records) {
    if (!is_saved_description(record.key)) continue;
    CO_TRY_ASSIGN(DescribedSeries saved, saved_description(record));
    changes[coordinator.topology()->document().company_bucket(record.key.bucket())].push_back(
        {std::move(saved.series), {}, std::move(saved.description)});
  }
  for (auto& [bucket, of_company] : changes) {
    const Descriptions descriptions(coordinator, bucket);
    CO_TRY(co_await descriptions.change(std::move(of_company), &log));
  }
  co_return ok;
}

Task<Status> restore_audit(Coordinator& coordinator, const std::vector<BackupRecord>& records) {
  std::vector<AuditEntry> entries;
  for (const BackupRecord& record : records) {
    if (!is_saved_entry(record.key)) continue;
    CO_TRY_ASSIGN(entries.emplace_back(), saved_entry(record));
    AuditHead& head = entries.back().head;
    const bool had_first_bucket = head.bucket.type == sensors_type && head.bucket.name.ends_with(incarnation_mark);
    head.bucket = bucket_here(coordinator.topology()->document(), head.bucket);
    // Where the company's name has moved on too, it is this cluster's own first bucket.
    if (had_first_bucket && coordinator.topology()->document().company_buckets.contains(company_of(head.bucket.name)))
      head.bucket.name.pop_back();
    head.reversal = {};
    head.restored = true;
  }
  for (std::span<const AuditEntry> rest = entries; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), entries_restored_at_once);
    CO_TRY(co_await add_missing_entries(coordinator, rest.first(count)));
    rest = rest.subspan(count);
  }
  co_return ok;
}

}  // namespace dendro
