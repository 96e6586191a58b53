#include "tools/backup/restore_flags.h"

#include <array>

#include "base/text.h"
#include "coordinator/tables/definitions.h"
#include "formats/time_arguments.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 4> restored_readings{{
    {"serial", "SERIAL", "Only this sensor's readings; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"channel", "NAME", "Likewise for a channel", Parameter::Kind::repeated},
    {"from", "TIME", "Only the readings from this time on; a date is in the company's zone"},
    {"to", "TIME", "Only the readings before this time"},
}};

BucketId saved_table(const BackupSurvey& survey, const std::string& table) {
  const auto saved = std::ranges::find_if(survey.buckets(), [&](const auto& entry) {
    return entry.first.type == tables_type && table_of(entry.first.name) == table;
  });
  return saved != survey.buckets().end() ? saved->first : BucketId{std::string(tables_type), table};
}

}  // namespace

RestoreFlags::RestoreFlags() : readings_(restored_readings) {}

Options RestoreFlags::options() {
  Options options{{"--bucket", &buckets_, "Only this bucket; may be repeated", "B"},
                  type_option(type_),
                  {"--table", &tables_, "Only this table; may be repeated", "T"},
                  {"--company", &companies_, "Only this company; may be repeated", "C"},
                  {"--as", &new_name_, "Restore the one company, table or bucket under this new name", "NAME"},
                  {"--resume", &resume_, "Finish a restore --as that was interrupted"}};
  for (Option& option : readings_.parameter_options()) options.push_back(std::move(option));
  return options;
}

Status RestoreFlags::check() const {
  if (resume_ && !new_name_) return error(Errc::invalid, "--resume is for --as; any other restore can be run again");
  if (narrows() && !(buckets_.empty() && tables_.empty())) {
    return error(Errc::invalid,
                 "--serial, --channel, --from and --to choose readings: restore a --bucket or a --table by itself");
  }
  const Query query = readings_.query();
  for (const char* what : {"serial", "channel"}) {
    for (const std::string& pattern : query.find_all(what)) TRY(check_name_pattern(what, pattern));
  }
  for (const char* end : {"from", "to"}) TRY(time_argument(query, Spelling::flag, end, wall_clock()));
  return new_name_ ? check_new_name() : ok;
}

Status RestoreFlags::check_new_name() const {
  if (named_count() != 1) return error(Errc::invalid, "--as needs exactly one --company, --table or --bucket");
  if (new_name_->empty()) return error(Errc::invalid, "--as: the name is empty");
  const Status valid = !companies_.empty() ? check_sensor_name("company", *new_name_)
                       : !tables_.empty()  ? check_table_name(*new_name_)
                                           : check_bucket(type_, *new_name_);
  if (!valid) return error(Errc::invalid, "--as: {}", valid.error().message);
  return ok;
}

Result<RestoreChoice> RestoreFlags::choose(const BackupSurvey& survey) const {
  const Query query = readings_.query();
  RestoreChoice choice{.new_name = new_name_, .series = {query.find_all("serial"), query.find_all("channel")}};
  for (const std::string& bucket : buckets_) choice.buckets.insert({type_, bucket});
  for (const std::string& company : companies_) choice.buckets.insert({std::string(sensors_type), company});
  for (const std::string& table : tables_) choice.buckets.insert(saved_table(survey, table));
  for (const BucketId& bucket : choice.buckets) {
    if (survey.buckets().contains(bucket)) continue;
    return error(Errc::not_found, "the backup holds no {} {}; `dendro backup --inspect` lists what it does",
                 kind_of(bucket), in_quotes(bucket.name));
  }
  for (const auto& [bucket, contents] : survey.buckets()) {
    if (named_count() == 0 && (!narrows() || bucket.type == sensors_type)) choice.buckets.insert(bucket);
  }
  if (choice.buckets.empty() && narrows()) return error(Errc::not_found, "the backup holds no company");
  return choice;
}

Status RestoreFlags::choose_spans(RestoreChoice& choice, const BackupSettings& saved,
                                  const std::map<std::string, std::string>& zones) const {
  const Query query = readings_.query();
  if (!query.find("from") && !query.find("to")) return ok;
  const Nanos now = wall_clock();
  for (const BucketId& company : choice.buckets) {
    std::string setting;
    if (const auto own = zones.find(choice.renamed(company).name); own != zones.end()) {
      setting = own->second;
    } else if (saved.companies.contains(company.name)) {
      setting = saved.companies.at(company.name).timezone;
    }
    TRY_ASSIGN(const auto zone, zone_of_company(setting));
    TRY_ASSIGN(choice.spans[company.name], span_argument(query, Spelling::flag, now, zone));
  }
  return ok;
}

}  // namespace dendro
