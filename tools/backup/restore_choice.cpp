#include "tools/backup/restore_choice.h"

#include "coordinator/admin/saved_state.h"
#include "storage/sensor/day.h"

namespace dendro {
namespace {

// Empty if the day has no readings in the span.
Result<std::string> day_cut_to(std::string_view copy, TimeSpan span) {
  TRY_ASSIGN(auto day, decode_tagged<DayCopy>(Kind::sensor_day, copy, "record of sensor data"));
  std::vector<std::string> parts;
  Run run;
  for (const std::string_view part : day.parts) {
    TRY(unpack_run(part, run, limits::chunk_readings));
    const std::size_t begin = run.find(span.from);
    const std::size_t end = run.find(span.to);
    if (begin < end) parts.push_back(pack_run(run, begin, end));
  }
  day.parts.assign(parts.begin(), parts.end());
  std::erase_if(day.facts.superseded, [span](const Superseded& each) { return !span.covers(each.span); });
  return parts.empty() ? std::string() : encode_tagged(Kind::sensor_day, day);
}

Result<std::optional<BackupRecord>> take_readings(const RestoreChoice& choice, BackupRecord record) {
  const std::string company(record.key.bucket());
  const auto day = parse_sensor_key(company, record.key.name());
  if (!day) return error(Errc::corrupt, "a record of sensor data has a malformed key");
  const auto listed = choice.spans.find(company);
  const TimeSpan span = listed != choice.spans.end() ? listed->second : all_time;
  if (!choice.series.takes(day->series) || span.to <= day->span.from || span.from >= day->span.to)
    return std::optional<BackupRecord>();
  if (span.from > day->span.from || span.to < day->span.to) {
    TRY_ASSIGN(record.copy, day_cut_to(record.copy, span));
    if (record.copy.empty()) return std::optional<BackupRecord>();
  }
  if (choice.new_name) {
    TRY_ASSIGN(record, rename_company(std::move(record), *choice.new_name));
  }
  return std::optional(std::move(record));
}

// Part of a company takes no mark into the original, as one may reach beyond that part. A description goes with its
// series.
Result<std::optional<BackupRecord>> take_mark(const RestoreChoice& choice, const BackupRecord& record) {
  const std::string company(record.key.bucket());
  bool taken = !choice.takes_part_of_companies() || choice.new_name;
  if (is_saved_description(record.key)) {
    TRY_ASSIGN(const DescribedSeries described, saved_description(record));
    taken = choice.series.takes(described.series);
  }
  if (!taken || !choice.buckets.contains({std::string(sensors_type), company})) return std::optional<BackupRecord>();
  TRY_ASSIGN(Key renamed, Key::make(record.key.type(), choice.new_name.value_or(company), record.key.name()));
  return std::optional(BackupRecord{std::move(renamed), record.copy});
}

// A copy under a new name begins a log of its own.
Result<std::optional<BackupRecord>> take_entry(const RestoreChoice& choice, BackupRecord record) {
  TRY_ASSIGN(const AuditEntry entry, saved_entry(record));
  const bool taken = choice.everything || (!choice.new_name && !choice.takes_part_of_companies() &&
                                           choice.buckets.contains(entry.head.bucket));
  return taken ? std::optional(std::move(record)) : std::nullopt;
}

// The records of a copy refer to each other, not to the original's.
Schema with_own_references(Schema schema, const std::string& old_name, const std::string& new_name) {
  for (Field& field : schema.columns) {
    if (field.references == old_name) field.references = new_name;
  }
  return schema;
}

}  // namespace

BucketId RestoreChoice::renamed(const BucketId& bucket) const {
  if (!new_name || bucket.name.empty()) return bucket;
  const std::string incarnation = bucket.type == tables_type ? bucket.name.substr(table_of(bucket.name).size()) : "";
  return {bucket.type, *new_name + incarnation};
}

BackupSettings RestoreChoice::settings_among(const BackupSettings& all) const {
  BackupSettings settings;
  for (const auto& [bucket, props] : all.buckets) {
    if (concerns(bucket, buckets)) settings.buckets[renamed(bucket)] = props;
  }
  for (const auto& [owner, quota] : all.quotas) {
    if (owns_any(owner, buckets)) settings.quotas[renamed(owner)] = quota;
  }
  for (const auto& [name, company] : all.companies) {
    if (buckets.contains({std::string(sensors_type), name})) settings.companies[new_name.value_or(name)] = company;
  }
  for (const auto& [name, schema] : all.tables) {
    if (!buckets.contains(records_bucket(name, schema))) continue;
    settings.tables[new_name.value_or(name)] = with_own_references(schema, name, new_name.value_or(name));
  }
  if (new_name || takes_part_of_companies()) return settings;
  settings.access = all.access;
  settings.revoked_tokens = all.revoked_tokens;
  keep_access_to(buckets, settings);
  return settings;
}

Result<std::optional<BackupRecord>> RestoreChoice::take(BackupRecord record) const {
  if (is_saved_mark(record.key)) return take_mark(*this, record);
  if (is_saved_entry(record.key)) return take_entry(*this, std::move(record));
  const BucketId bucket{std::string(record.key.type()), std::string(record.key.bucket())};
  if (!buckets.contains(bucket)) return std::optional<BackupRecord>();
  if (bucket.type == sensors_type) return take_readings(*this, std::move(record));
  if (new_name) {
    TRY_ASSIGN(record.key, Key::make(bucket.type, renamed(bucket).name, record.key.name()));
  }
  return std::optional(std::move(record));
}

}  // namespace dendro
