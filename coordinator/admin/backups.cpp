#include "coordinator/admin/backups.h"

#include <algorithm>

#include "base/bounded.h"
#include "coordinator/cluster/control.h"
#include "coordinator/objects/datatypes.h"
#include "coordinator/objects/objects.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/tables/definitions.h"
#include "coordinator/tables/tables.h"
#include "storage/object/object_value.h"
#include "storage/record/record_value.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

constexpr std::size_t objects_restored_at_once = 128;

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
  thread_local Run run;
  for (const std::string_view part : copy.parts) {
    TRY(unpack_run(part, run, limits::chunk_readings));
    TRY_ASSIGN(const auto packed, decode<PackedRun>(part, "record of sensor data"));
    if (!day.span.contains(run.time(0))) return error(Errc::corrupt, "a record holds readings of another day");
    for (std::size_t begin = 0, end = 0; begin < run.size(); begin = end) {
      end = run.find(copy.facts.next_unit_change(run.time(begin)));
      std::string chunk = end - begin == run.size() ? std::string(packed.chunk) : pack_chunk(run.readings, begin, end);
      take(
          Delivery{day.series, std::string(copy.facts.unit_at(run.time(begin))), copy.facts.interval, std::move(chunk)},
          end - begin);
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
  if (has_tag(record.copy, Kind::datatype)) {
    TRY_ASSIGN(const auto held, contents_of_copy(record.copy));
    return held.has_value();
  }
  TRY_ASSIGN(const Object object, object_of_copy(record.copy));
  return object.live();
}

class ScannedBackup final : public BackupStream {
 public:
  ScannedBackup(Coordinator& coordinator, std::set<BucketId> buckets, BackupSettings settings)
      : coordinator_(coordinator), buckets_(std::move(buckets)), settings_(std::move(settings)) {}

  const BackupSettings& settings() const override { return settings_; }

  Task<Result<std::vector<BackupRecord>>> next() override {
    std::vector<BackupRecord> records;
    while (records.empty() && !buckets_.empty()) {
      const BucketId& bucket = *buckets_.begin();
      if (!scan_)
        scan_.emplace(coordinator_, ScanSpec{bucket, {}, {}, fresh_reads(bucket), limits::page_entries, Ask::extract});
      CO_TRY_ASSIGN(auto copies, co_await scan_->next());
      for (Found& found : copies) {
        CO_TRY_ASSIGN(Key key, Key::make(bucket.type, bucket.name, found.name));
        records.push_back({std::move(key), std::move(found.bytes)});
        CO_TRY_ASSIGN(const bool wanted, has_content(records.back()));
        if (!wanted) records.pop_back();
      }
      if (!copies.empty()) continue;
      scan_.reset();
      buckets_.erase(buckets_.begin());
    }
    co_return records;
  }

 private:
  Quorums fresh_reads(const BucketId& bucket) const {
    return sure_quorums(*coordinator_.topology(), Key::bucket_prefix(bucket.type, bucket.name));
  }

  Coordinator& coordinator_;
  std::set<BucketId> buckets_;  // Those still to come.
  BackupSettings settings_;
  std::optional<Scan> scan_;
};

Task<Status> restore_object(Coordinator& coordinator, const BackupRecord& record) {
  if (has_tag(record.copy, Kind::datatype)) co_return co_await Datatypes(coordinator).restore(record.key, record.copy);
  CO_TRY_ASSIGN(Object object, object_of_copy(record.copy));
  co_return co_await Objects(coordinator).restore(record.key, std::move(object));
}

Task<Status> restore_objects(Coordinator& coordinator, const std::vector<BackupRecord>& records,
                             RecordContents& written) {
  std::vector<const BackupRecord*> objects;
  for (const BackupRecord& record : records) {
    if (!is_sensor_data(record.key) && record.key.type() != tables_type) objects.push_back(&record);
  }
  const auto restore = [&](const BackupRecord* record) { return restore_object(coordinator, *record); };
  CO_TRY(co_await run_bounded(coordinator.scope, objects, objects_restored_at_once, restore));
  written.objects += objects.size();
  co_return ok;
}

// They come in key order, and so table by table.
Task<Status> restore_table_records(Coordinator& coordinator, std::vector<BackupRecord>& records,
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
    CO_TRY_ASSIGN(const CatalogPtr table, tables.open(table_of(first.bucket())));
    if (!takes_backup_of(table->name(), table->schema(), first.bucket()))
      co_return error(Errc::conflict, "the table \"{}\" is not the backup's", table->name());
    ChangeOptions options{.source = "restore"};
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
  BackupSettings settings{{}, document.companies};
  for (const auto& [bucket, props] : document.buckets)
    settings.buckets[bucket] = Admin(coordinator_).own_settings(bucket);
  for (const auto& [bucket, n_val] : document.ring.n_vals)
    settings.buckets[bucket] = Admin(coordinator_).own_settings(bucket);

  // A table's definition implies its settings, and its records their aliases.
  std::erase_if(buckets, [](const BucketId& bucket) { return bucket.type == tables_type; });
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
    buckets = std::move(chosen);
  }
  co_return std::unique_ptr<BackupStream>(
      std::make_unique<ScannedBackup>(coordinator_, std::move(buckets), std::move(settings)));
}

Task<Status> Backups::restore_settings(const BackupSettings& settings) {
  for (const auto& [name, schema] : settings.tables) CO_TRY(co_await Tables(coordinator_).restore(name, schema));
  for (const auto& entry : settings.buckets) {
    const auto set = [&entry](bool with_backend) -> std::function<Status(BucketSettings&)> {
      return [&entry, with_backend](BucketSettings& bucket) {
        const auto backend = std::exchange(bucket, entry.second).props.backend;
        if (!with_backend) bucket.props.backend = backend;
        return Status(ok);
      };
    };
    Status stored = co_await Admin(coordinator_).edit_bucket(entry.first, set(true));
    if (!stored && stored.error().code == Errc::conflict)
      stored = co_await Admin(coordinator_).edit_bucket(entry.first, set(false));
    CO_TRY(stored);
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
    const CompanyChange change{company.timezone, company.retention};
    CO_TRY(co_await Companies(coordinator_).set(name, change));
  }
  co_return ok;
}

Task<Result<RecordContents>> Backups::restore(std::vector<BackupRecord> records) {
  RecordContents written;
  CO_TRY_ASSIGN(auto batches, co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                                               [&] { return batch_readings(records); }));
  CO_TRY(co_await restore_objects(coordinator_, records, written));
  CO_TRY(co_await restore_table_records(coordinator_, records, written));
  const Quorums quorums;
  for (SensorBatch& batch : batches) {
    CO_TRY_ASSIGN(
        const WriteReport report,
        co_await Sensors(coordinator_).write(batch.company, std::move(batch.deliveries), quorums, OnConflict::restore));
    written.readings += report.stored + report.duplicates;
  }
  co_return written;
}

}  // namespace dendro
