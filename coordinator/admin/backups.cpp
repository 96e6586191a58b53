#include "coordinator/admin/backups.h"

#include <algorithm>

#include "coordinator/admin/saved_state.h"
#include "coordinator/cluster/control.h"
#include "coordinator/objects/key_steps.h"
#include "coordinator/operations/settings_step.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/tables/definitions.h"
#include "coordinator/tables/tables.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

bool is_sensor_data(const Key& key) { return key.type() == sensors_type; }

Result<SensorKey> day_named_by(const Key& key) {
  auto day = parse_sensor_key(key.bucket(), key.name());
  if (!day || day->interval != 0) return error(Errc::corrupt, "a record of sensor data has a malformed key");
  return std::move(*day);
}

// Calls `take` with each delivery that restores a record of sensor data, and the number of its readings.
template <class Take>
Status for_each_delivery(const BackupRecord& record, Take take) {
  TRY_ASSIGN(const SensorKey day, day_named_by(record.key));
  TRY_ASSIGN(const auto copy, decode_tagged<DayCopy>(Kind::sensor_day, record.copy, "record of sensor data"));
  for (const std::string_view part : copy.parts) {
    std::vector<Delivery> deliveries;
    TRY_ASSIGN(const TimeSpan span, deliveries_of_part(day.series, copy.facts, part, deliveries));
    if (!day.span.covers(span)) return error(Errc::corrupt, "a record holds readings of another day");
    for (Delivery& delivery : deliveries) {
      const std::size_t count = chunk_count(delivery.chunk);
      take(std::move(delivery), count);
    }
  }
  return ok;
}

// False for what only records a deletion.
Result<bool> has_content(const BackupRecord& record) {
  if (is_sensor_data(record.key)) {
    TRY_ASSIGN(const auto copy, decode_tagged<DayCopy>(Kind::sensor_day, record.copy, "copy of a sensor day"));
    return !copy.parts.empty();
  }
  if (record.key.type() == tables_type) {
    TRY_ASSIGN(const Record held, record_of_copy(record.copy));
    return held.exists();
  }
  TRY_ASSIGN(const std::uint64_t content, content_hash(record.copy));
  return content != 0;
}

bool holds_a_value(const Key& key) {
  return !is_sensor_data(key) && key.type() != tables_type && !is_saved_mark(key) && !is_saved_entry(key);
}

class ScannedBackup final : public BackupStream {
 public:
  // Unless it is `whole`, it has only the audit log's entries about those buckets.
  ScannedBackup(Coordinator& coordinator, const std::set<BucketId>& buckets, BackupSettings settings, bool whole)
      : coordinator_(coordinator),
        topology_(coordinator.topology()),
        buckets_(buckets),
        settings_(std::move(settings)) {
    if (topology_->document().level < 2) return;
    for (const BucketId& bucket : whole ? std::set<BucketId>() : buckets) audited_.push_back({owner_of(bucket)});
    if (whole) audited_.emplace_back();
  }

  const BackupSettings& settings() const override { return settings_; }

  Task<Result<std::vector<BackupRecord>>> next() override {
    std::vector<BackupRecord> records;
    while (records.empty() && !buckets_.empty()) CO_TRY(co_await add_data(records));
    while (records.empty() && !audited_.empty()) CO_TRY(co_await add_entries(records));
    co_return records;
  }

 private:
  Task<Status> add_data(std::vector<BackupRecord>& records) {
    const BucketId bucket = *buckets_.begin();
    const bool is_company = bucket.type == sensors_type;
    const BucketId stored{bucket.type, is_company ? topology_->document().company_bucket(bucket.name) : bucket.name};
    if (descriptions_) co_return co_await add_descriptions(records);
    if (!scan_)
      scan_.emplace(coordinator_, ScanSpec{stored, {}, {}, fresh_reads(stored), limits::page_entries, Ask::extract});
    CO_TRY_ASSIGN(auto copies, co_await scan_->next());
    for (Found& found : copies) {
      CO_TRY_ASSIGN(Key key, Key::make(bucket.type, bucket.name, found.name));
      records.push_back({std::move(key), std::move(found.bytes)});
      CO_TRY_ASSIGN(const bool wanted, has_content(records.back()));
      if (!wanted) records.pop_back();
    }
    if (!copies.empty()) co_return ok;
    scan_.reset();
    if (!is_company) {
      buckets_.erase(buckets_.begin());
      co_return ok;
    }
    descriptions_.emplace(coordinator_, stored.name);
    CO_TRY_ASSIGN(const auto marks, co_await marks_of(coordinator_, stored.name));
    for (const SpanMark& mark : marks->all()) {
      CO_TRY_ASSIGN(records.emplace_back(), record_of_mark(bucket.name, mark));
    }
    for (const Profile& profile : marks->profiles()) {
      CO_TRY_ASSIGN(records.emplace_back(), record_of_profile(bucket.name, profile));
    }
    co_return ok;
  }

  // They are the last of a company.
  Task<Status> add_descriptions(std::vector<BackupRecord>& records) {
    CO_TRY_ASSIGN(const auto page, co_await descriptions_->next());
    for (const DescribedSeries& described : page) {
      CO_TRY_ASSIGN(records.emplace_back(), record_of_description(buckets_.begin()->name, described));
    }
    if (!page.empty()) co_return ok;
    descriptions_.reset();
    buckets_.erase(buckets_.begin());
    co_return ok;
  }

  Task<Status> add_entries(std::vector<BackupRecord>& records) {
    const Document& document = topology_->document();
    const std::optional<BucketId>& owner = audited_.back().owner;
    if (!audit_) audit_.emplace(coordinator_, audited_.back());
    CO_TRY_ASSIGN(auto entries, co_await audit_->next());
    for (AuditEntry& entry : entries) {
      if (!owner || document.bucket_of(*owner) == entry.head.bucket)
        records.push_back(record_of_entry(document, std::move(entry)));
    }
    if (!entries.empty()) co_return ok;
    audit_.reset();
    audited_.pop_back();
    co_return ok;
  }

  Quorums fresh_reads(const BucketId& bucket) const {
    return sure_quorums(*coordinator_.topology(), Key::bucket_prefix(bucket.type, bucket.name));
  }

  Coordinator& coordinator_;
  std::shared_ptr<const Topology> topology_;
  // Those still to come.
  std::set<BucketId> buckets_;
  std::vector<AuditRange> audited_;
  BackupSettings settings_;
  std::optional<Scan> scan_;
  std::optional<Descriptions> descriptions_;
  std::optional<AuditScan> audit_;
};

Task<Status> restore_objects(Coordinator& coordinator, std::vector<BackupRecord>& records, StepLog& log,
                             RecordContents& written) {
  std::map<BucketId, std::vector<SavedValue>> buckets;
  for (BackupRecord& record : records) {
    if (!holds_a_value(record.key)) continue;
    buckets[bucket_of_prefix(record.key.prefix())].push_back({std::string(record.key.name()), std::move(record.copy)});
    ++written.objects;
  }
  for (auto& [bucket, values] : buckets) CO_TRY(co_await restore_keys(coordinator, bucket, std::move(values), log));
  co_return ok;
}

// They come in key order, and so table by table.
Task<Status> restore_table_records(Coordinator& coordinator, std::vector<BackupRecord>& records, StepLog& log,
                                   RecordContents& written) {
  Tables tables(coordinator);
  for (auto next = records.begin(); next != records.end();) {
    const Key first = next->key;
    std::vector<RecordChange> changes;
    for (; next != records.end() && next->key.prefix() == first.prefix() && changes.size() < limits::record_changes;
         ++next) {
      if (first.type() == tables_type)
        changes.push_back({.id = std::string(next->key.name()), .saved = std::move(next->copy)});
    }
    if (changes.empty()) continue;
    if (log.dry_run() && !tables.open(table_of(first.bucket()))) {
      const BucketId bucket = bucket_of_prefix(first.prefix());
      const Effect all{.added = changes.size()};
      CO_TRY(co_await log.keep(bucket, {}, all));
      written.objects += changes.size();
      continue;
    }
    CO_TRY_ASSIGN(const CatalogPtr table, tables.open(table_of(first.bucket())));
    if (!takes_backup_of(table->name(), table->schema(), first.bucket()))
      co_return error(Errc::conflict, "the table \"{}\" is not the backup's", table->name());
    ChangeOptions options{.source = "restore", .log = &log};
    CO_TRY_ASSIGN(const auto outcomes, co_await tables.write(table, changes, std::move(options)));
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].verdict != ChangeOutcome::Verdict::rejected) {
        ++written.objects;
      } else {
        written.refusals.push_back(
            fmt::format(R"(table "{}", record "{}": {})", table->name(), changes[i].id, outcomes[i].reason));
      }
    }
  }
  co_return ok;
}

// Without those that are hidden, and with each company's under its name.
std::set<BucketId> present_buckets(const Document& document, const std::set<BucketId>& buckets) {
  std::set<BucketId> present;
  for (const BucketId& bucket : buckets) {
    if (bucket.type != tables_type && document.bucket_of(owner_of(bucket)) == bucket) present.insert(owner_of(bucket));
  }
  return present;
}

// The deliveries of one call of Sensors::write.
struct SensorBatch {
  std::string company;
  std::vector<Delivery> deliveries;
  std::size_t readings = 0;
};

Result<std::vector<SensorBatch>> batch_readings(const std::vector<BackupRecord>& records) {
  std::vector<SensorBatch> batches;
  for (const BackupRecord& record : records) {
    if (!is_sensor_data(record.key)) continue;
    TRY(for_each_delivery(record, [&](Delivery delivery, std::size_t count) {
      if (batches.empty() || batches.back().company != record.key.bucket() ||
          batches.back().readings + count > limits::write_readings ||
          batches.back().deliveries.size() == limits::write_deliveries) {
        batches.push_back({std::string(record.key.bucket()), {}, 0});
      }
      batches.back().deliveries.push_back(std::move(delivery));
      batches.back().readings += count;
    }));
  }
  return batches;
}

}  // namespace

bool owns_any(const BucketId& owner, const std::set<BucketId>& buckets) {
  return std::ranges::any_of(
      buckets, [&](const BucketId& bucket) { return owner_of(Key::bucket_prefix(bucket.type, bucket.name)) == owner; });
}

bool concerns(const BucketId& settings, const std::set<BucketId>& buckets) {
  const auto next = buckets.lower_bound(settings);
  return next != buckets.end() && next->type == settings.type && (settings.name.empty() || next->name == settings.name);
}

Result<RecordContents> inspect_record(const BackupRecord& record) {
  RecordContents contents;
  if (is_sensor_data(record.key)) {
    TRY(for_each_delivery(record,
                          [&](const Delivery& /*delivery*/, std::size_t count) { contents.readings += count; }));
  } else if (is_saved_description(record.key)) {
    TRY(saved_description(record));
  } else if (is_saved_profile(record.key)) {
    TRY(saved_profile(record));
  } else if (is_saved_mark(record.key)) {
    TRY(saved_mark(record));
  } else if (is_saved_entry(record.key)) {
    TRY(saved_entry(record));
  } else {
    TRY_ASSIGN(const bool live, has_content(record));
    contents.objects = live ? 1 : 0;
  }
  return contents;
}

Result<BackupRecord> rename_company(BackupRecord record, const std::string& company) {
  TRY(check_sensor_name("company", company));
  TRY_ASSIGN(const SensorKey day, day_named_by(record.key));
  record.key = header_key(company, day.series, day.day);
  return record;
}

Task<Result<std::unique_ptr<BackupStream>>> Backups::open(const BackupSelection& selection) {
  CO_TRY_ASSIGN(std::set<BucketId> buckets, co_await list_buckets(coordinator_));
  const auto topology = coordinator_.topology();
  const Document& document = topology->document();
  BackupSettings settings{
      .companies = document.companies, .access = document.access, .revoked_tokens = document.revoked_tokens};
  if (document.level < 2) settings.access = {};
  for (auto& [name, company] : settings.companies) company.holds.clear();
  for (const auto& [bucket, epoch] : document.marks_changed) buckets.insert({std::string(sensors_type), bucket});
  buckets = present_buckets(document, buckets);
  for (const auto& [bucket, props] : document.buckets)
    settings.buckets[bucket] = Admin(coordinator_).own_settings(bucket);
  for (const auto& [bucket, n_val] : document.ring.n_vals)
    settings.buckets[bucket] = Admin(coordinator_).own_settings(bucket);

  // A table's definition implies its settings, and its records their aliases.
  std::erase_if(settings.buckets, [](const auto& entry) { return entry.first.type == tables_type; });
  settings.tables = document.tables;
  settings.quotas = document.quotas;
  for (const auto& [name, schema] : document.tables) buckets.insert(records_bucket(name, schema));

  std::set<BucketId> chosen(selection.buckets.begin(), selection.buckets.end());
  for (const std::string& company : selection.companies) chosen.insert({std::string(sensors_type), company});
  for (const std::string& name : selection.tables) {
    CO_TRY_ASSIGN(const CatalogPtr table, Tables(coordinator_).open(name));
    chosen.insert(table->bucket());
  }
  for (const BucketId& bucket : chosen) {
    const bool is_company = bucket.type == sensors_type;
    if (buckets.contains(bucket) || settings.buckets.contains(bucket) ||
        (is_company && settings.companies.contains(bucket.name)))
      continue;
    co_return error(Errc::not_found, "there is no {} \"{}\"", is_company ? "company" : "bucket", bucket.name);
  }
  if (!chosen.empty()) {
    std::erase_if(settings.buckets, [&](const auto& entry) { return !concerns(entry.first, chosen); });
    std::erase_if(settings.companies, [&](const auto& entry) {
      return !chosen.contains({std::string(sensors_type), entry.first});
    });
    std::erase_if(settings.tables,
                  [&](const auto& entry) { return !chosen.contains(records_bucket(entry.first, entry.second)); });
    std::erase_if(settings.quotas, [&](const auto& entry) { return !owns_any(entry.first, chosen); });
    keep_access_to(chosen, settings);
    buckets = chosen;
  }
  co_return std::unique_ptr<BackupStream>(
      std::make_unique<ScannedBackup>(coordinator_, buckets, std::move(settings), chosen.empty()));
}

Task<Status> Backups::restore_settings(const BackupSettings& settings, StepLog& log) {
  const SettingsStep creation{SettingsStep::Kind::creation};
  for (const auto& [name, schema] : settings.tables) {
    const bool is_new = !Tables(coordinator_).open(name);
    CO_TRY(co_await Tables(coordinator_).restore(name, schema));
    CO_TRY_ASSIGN(const CatalogPtr table, Tables(coordinator_).open(name));
    const BucketId bucket = table->bucket();
    if (is_new) CO_TRY(co_await keep_settings_step(log, bucket, creation));
  }
  for (const auto& [bucket, saved] : settings.buckets) {
    const SettingsStep step{SettingsStep::Kind::properties, Admin(coordinator_).own_settings(bucket), saved};
    if (!bucket.name.empty() && encode(step.before) != encode(saved))
      CO_TRY(co_await keep_settings_step(log, bucket, step));
    CO_TRY(co_await Admin(coordinator_).replace_settings(bucket, saved));
  }
  if (!settings.quotas.empty()) {
    DocumentEdit add_quotas = [&](Document& document) {
      document.quotas.insert(settings.quotas.begin(), settings.quotas.end());
      return Status(ok);
    };
    CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(add_quotas)));
  }
  if (settings.companies.empty()) co_return ok;
  CO_TRY_ASSIGN(const auto existing, co_await Companies(coordinator_).list());
  for (const auto& [name, company] : settings.companies) {
    // The backup's zone would move the company's dates, and its retention could expire what has been kept since.
    if (existing.contains(name)) continue;
    const BucketId bucket{std::string(sensors_type), coordinator_.topology()->document().company_bucket(name)};
    CO_TRY(co_await keep_settings_step(log, bucket, creation));
    const CompanyChange change{.timezone = company.timezone,
                               .retention = company.retention,
                               .serial_tag = company.naming.serial_tag,
                               .channel_tags = company.naming.channel_tags};
    CO_TRY(co_await Companies(coordinator_).set(name, change));
  }
  co_return ok;
}

Task<Result<RecordContents>> Backups::restore(std::vector<BackupRecord> records, StepLog& log) {
  RecordContents written;
  CO_TRY_ASSIGN(auto batches, co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                                               [&] { return batch_readings(records); }));
  CO_TRY(co_await restore_objects(coordinator_, records, log, written));
  CO_TRY(co_await restore_table_records(coordinator_, records, log, written));
  CO_TRY(co_await restore_marks(coordinator_, records, log));
  CO_TRY(co_await restore_descriptions(coordinator_, records, log));
  if (!log.dry_run()) CO_TRY(co_await restore_audit(coordinator_, records));
  const Quorums quorums;
  for (SensorBatch& batch : batches) {
    CO_TRY_ASSIGN(const WriteReport report,
                  co_await Sensors(coordinator_)
                      .write(batch.company, std::move(batch.deliveries), quorums, OnConflict::restore, &log));
    written.readings += report.stored + report.duplicates;
  }
  co_return written;
}

}  // namespace dendro
