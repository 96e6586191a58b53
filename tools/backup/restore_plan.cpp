#include "tools/backup/restore_plan.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "tools/backup/restore_target.h"

namespace dendro {
namespace {

using CompanyZones = std::map<std::string, std::string>;

Error name_is_taken(const BucketId& target) {
  return error(Errc::conflict,
               "the {} {} exists, so nothing was restored: choose another name, or drop it first. To finish a restore "
               "--as that was interrupted, run that again with --resume",
               kind_of(target), in_quotes(own_name_of(target)));
}

Status check_name_is_free(Client& client, const BucketId& target) {
  if (target.type == sensors_type) {
    TRY_ASSIGN(const bool known, knows_company(client, target.name));
    return known ? name_is_taken(target) : Status(ok);
  }
  TRY_ASSIGN(const Occupancy held, fetch_occupancy(client, target, [](std::string_view /*name*/) { return false; }));
  return held.has_settings || !held.foreign_key.empty() ? name_is_taken(target) : Status(ok);
}

// An interrupted restore has left only keys that the backup has. Any other shows that the name is somebody else's.
Status prepare_to_resume(Client& client, const BucketId& target, BackupSource& source, RestorePlan& plan) {
  std::vector<std::uint64_t> hashes;
  TRY(for_each_chosen(source, plan.choice, [&](const BackupRecord& record) -> Status {
    hashes.push_back(hash64(record.key.name()));
    return ok;
  }));
  std::ranges::sort(hashes);
  const auto is_restored = [&](std::string_view name) { return std::ranges::binary_search(hashes, hash64(name)); };
  TRY_ASSIGN(const Occupancy held, fetch_occupancy(client, target, is_restored));
  if (held.has_settings) plan.settings.buckets.erase(target);
  if (held.foreign_key.empty()) return ok;
  return error(Errc::conflict, "the {} {} holds {}, which this restore would not write, so it is not one to resume",
               kind_of(target), in_quotes(own_name_of(target)), in_quotes(held.foreign_key));
}

Status prepare_new_name(Client& client, bool resumes, BackupSource& source, RestorePlan& plan) {
  const BucketId target = plan.choice.renamed(*plan.choice.buckets.begin());
  TRY_ASSIGN(const bool has_type, has_bucket_type(client, target.type));
  if (!has_type) return ok;
  plan.settings.buckets.erase({target.type, ""});  // Other buckets share it.
  return resumes ? prepare_to_resume(client, target, source, plan) : check_name_is_free(client, target);
}

// A node keeps them too, but it cannot tell the user.
void keep_companies_settings(const CompanyZones& zones, RestorePlan& plan) {
  for (const auto& [name, zone] : zones) {
    if (plan.choice.takes_part_of_companies()) plan.settings.buckets.erase({std::string(sensors_type), name});
    const auto saved = plan.settings.companies.extract(name);
    if (saved.empty()) continue;
    const std::string saved_zone = saved.mapped().timezone.empty() ? "UTC" : saved.mapped().timezone;
    if (saved_zone == zone) continue;
    plan.notices.push_back(fmt::format(
        "The company {} keeps its time zone, {}. The backup's is {}, which `dendro company set` can give it.",
        in_quotes(name), zone, saved_zone));
  }
}

// Also refuses a serial or a channel that picks nothing, as that is likely a slip.
Result<std::uint64_t> count_chosen_readings(BackupSource& source, const RestoreChoice& choice) {
  std::uint64_t readings = 0;
  SeriesFilter unused = choice.series;
  TRY(for_each_chosen(source, choice, [&](const BackupRecord& record) -> Status {
    TRY_ASSIGN(const RecordContents contents, inspect_record(record));
    if (contents.readings == 0) return ok;
    readings += contents.readings;
    const SeriesName series = parse_sensor_key(record.key.bucket(), record.key.name()).value_or(SensorKey()).series;
    std::erase_if(unused.serials, [&](const std::string& pattern) { return matches_any({pattern}, series.serial); });
    std::erase_if(unused.channels, [&](const std::string& pattern) { return matches_any({pattern}, series.channel); });
    return ok;
  }));
  if (readings > 0 && unused == SeriesFilter()) return readings;
  const std::string which = !unused.serials.empty()    ? " of the serial " + in_quotes(unused.serials.front())
                            : !unused.channels.empty() ? " of the channel " + in_quotes(unused.channels.front())
                                                       : "";
  return error(Errc::not_found, "the backup holds no readings{} that fit the flags, so nothing was restored", which);
}

}  // namespace

Result<RestorePlan> plan_restore(Client& client, const RestoreFlags& flags, BackupSource& source,
                                 const BackupSurvey& survey) {
  RestorePlan plan;
  TRY_ASSIGN(plan.choice, flags.choose(survey));
  plan.choice.everything = flags.takes_everything();
  const BackupSettings& saved = survey.head().settings;
  CompanyZones zones;
  if (std::ranges::count(plan.choice.buckets, sensors_type, &BucketId::type) > 0) {
    TRY_ASSIGN(zones, fetch_company_zones(client));
  }
  TRY(flags.choose_spans(plan.choice, saved, zones));
  plan.settings = plan.choice.everything ? saved : plan.choice.settings_among(saved);
  if (plan.choice.new_name) TRY(prepare_new_name(client, flags.resumes(), source, plan));
  keep_companies_settings(zones, plan);
  if (plan.choice.takes_part_of_companies()) {
    plan.settings.buckets.erase({std::string(sensors_type), ""});
    TRY_ASSIGN(plan.readings, count_chosen_readings(source, plan.choice));
  } else {
    for (const BucketId& bucket : plan.choice.buckets) plan.readings += survey.buckets().at(bucket).readings;
  }
  return plan;
}

Status for_each_chosen(BackupSource& source, const RestoreChoice& choice,
                       const std::function<Status(BackupRecord)>& visit,
                       const std::function<void(std::size_t bytes)>& progress) {
  const auto visit_chosen = [&](std::vector<BackupRecord> records) -> Status {
    for (BackupRecord& record : records) {
      TRY_ASSIGN(auto chosen, choice.take(std::move(record)));
      if (chosen) TRY(visit(std::move(*chosen)));
    }
    return ok;
  };
  BackupReader reader({[](const BackupHead& /*head*/) { return Status(ok); }, visit_chosen});
  TRY(source.replay([&](std::string_view piece) {
    if (progress) progress(piece.size());
    return reader.feed(piece);
  }));
  return reader.finish();
}

}  // namespace dendro
