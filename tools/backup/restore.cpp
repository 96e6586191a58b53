#include <set>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/backup/record_groups.h"
#include "formats/text/json.h"
#include "storage/sensor/series_key.h"
#include "tools/backup/backup_file.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

class Restore final : public ClientCommand {
  Options own_options() override {
    return {{"FILE", &path_, "The backup; - is standard input", "", true},
            {"--bucket", &buckets_, "Only this bucket; may be repeated", "B"},
            type_option(type_),
            {"--table", &tables_, "Only this table; may be repeated", "T"},
            {"--company", &companies_, "Only this company; may be repeated", "C"},
            {"--as", &new_name_, "Restore the one --company under this name", "C2"}};
  }

  Result<Exit> run_with(Client& client) override {
    if (new_name_) {
      if (companies_.size() != 1) return wrong_usage("--as needs exactly one --company");
      if (const Status valid = check_sensor_name("company", *new_name_); !valid) {
        return wrong_usage("--as: " + valid.error().message);
      }
    }
    for (const std::string& bucket : buckets_) chosen_.insert({type_, bucket});
    for (const std::string& company : companies_) chosen_.insert({std::string(sensors_type), company});

    TRY_ASSIGN(BackupSource source, BackupSource::open(path_));
    BackupSurvey survey;
    TRY(source.check(survey, true));
    for (const std::string& table : tables_) {
      const auto saved = std::ranges::find_if(survey.buckets(), [&](const auto& entry) {
        return entry.first.type == tables_type && table_of(entry.first.name) == table;
      });
      chosen_.insert(saved != survey.buckets().end() ? saved->first : BucketId{std::string(tables_type), table});
    }
    for (const BucketId& bucket : chosen_) {
      if (survey.buckets().contains(bucket)) continue;
      return error(Errc::not_found, "the backup holds no {} {}; `dendro backup --inspect` lists what it does",
                   kind_of(bucket), in_quotes(bucket.name));
    }
    std::uint64_t readings = 0;
    for (const auto& [bucket, contents] : survey.buckets()) readings += is_chosen(bucket) ? contents.readings : 0;

    TRY(client.fetch({.target = "/ping"}));
    if (const Status sent = send_all(source, survey); !sent) {
      return error(sent.error().code, "the restore stopped after {}: {}; once that is mended it can be run again",
                   contents_text(written_), sent.error().message);
    }
    const std::uint64_t expired = readings - std::min(readings, written_.readings);
    TRY(print(json() ? json_line({{"objects", written_.objects},
                                  {"readings", written_.readings},
                                  {"expired", expired},
                                  {"refused", refused_}})
                     : fmt::format("Restored {}.\n", contents_text(written_))));
    if (refused_ > 0)
      remark(fmt::format("Records left out: {}. Mend the cause, and restore again.", count_text(refused_)));
    if (expired > 0)
      remark(
          fmt::format("{} readings were left out, as they are past their company's retention.", count_text(expired)));
    return expired + refused_ == 0 ? Exit::done : Exit::some_rejected;
  }

  bool is_chosen(const BucketId& bucket) const { return chosen_.empty() || chosen_.contains(bucket); }

  BackupSettings chosen_settings(const BackupSettings& all) const {
    BackupSettings settings;
    const auto renamed = [&](const BucketId& bucket) {
      return BucketId{bucket.type, new_name_ && bucket.type == sensors_type ? *new_name_ : bucket.name};
    };
    for (const auto& [bucket, props] : all.buckets) {
      if (chosen_.empty() || concerns(bucket, chosen_)) settings.buckets[renamed(bucket)] = props;
    }
    for (const auto& [owner, quota] : all.quotas) {
      if (chosen_.empty() || owns_any(owner, chosen_)) settings.quotas[renamed(owner)] = quota;
    }
    for (const auto& [name, company] : all.companies) {
      if (is_chosen({std::string(sensors_type), name})) settings.companies[new_name_.value_or(name)] = company;
    }
    for (const auto& [name, schema] : all.tables) {
      if (is_chosen(records_bucket(name, schema))) settings.tables[name] = schema;
    }
    return settings;
  }

  Result<std::vector<BackupRecord>> chosen_records(std::vector<BackupRecord> all) const {
    std::vector<BackupRecord> records;
    for (BackupRecord& record : all) {
      if (!is_chosen({std::string(record.key.type()), std::string(record.key.bucket())})) continue;
      if (new_name_ && record.key.type() == sensors_type) {
        TRY_ASSIGN(record, rename_company(std::move(record), *new_name_));
      }
      records.push_back(std::move(record));
    }
    return records;
  }

  Status send_all(BackupSource& source, const BackupSurvey& survey) {
    TRY_ASSIGN(Client client, make_client({.retry_for = 30s}));
    RecordGroups groups(
        [&](std::span<const BackupRecord> records) { return send(client, {.level = survey.head().level}, records); });
    BackupReader reader({[&](const BackupHead& head) {
                           return send(client, {head.begun, chosen_settings(head.settings), head.level}, {});
                         },
                         [&](std::vector<BackupRecord> all) -> Status {
                           TRY_ASSIGN(auto records, chosen_records(std::move(all)));
                           for (BackupRecord& record : records) TRY(groups.add(std::move(record)));
                           return ok;
                         }});
    Progress progress("Restoring");
    std::uint64_t done = 0;
    TRY(source.replay([&](std::string_view piece) {
      progress.update(done, survey.bytes(), contents_text(written_));
      done += piece.size();
      return reader.feed(piece);
    }));
    TRY(reader.finish());
    return groups.flush();
  }

  // Each request is a small backup of its own.
  Status send(Client& client, const BackupHead& head, std::span<const BackupRecord> records) {
    BackupWriter writer;
    std::string body = writer.begin(head);
    body += writer.add(records);
    body += writer.end();
    TRY_ASSIGN(const Reply reply,
               client.send({"POST", "/restore", {{"Content-Type", std::string(backup_type)}}, body}));
    if (reply.status == 413 && records.size() == 1) {
      const Key& key = records.front().key;
      refuse(fmt::format("{}/{}: {}", key.bucket(), key.name(), reply.failure().message));
      return ok;
    }
    if (!reply.succeeded()) return reply.failure();
    Json counts = Json::parse(reply.body, nullptr, false);
    if (!counts.is_object() || !counts["objects"].is_number_unsigned() || !counts["readings"].is_number_unsigned()) {
      return error(Errc::corrupt, "the reply is not that of a Dendro node of this version");
    }
    for (const Json& refusal : counts["refusals"]) refuse(refusal.is_string() ? refusal.get<std::string>() : "?");
    written_.objects += counts["objects"].get<std::uint64_t>();
    written_.readings += counts["readings"].get<std::uint64_t>();
    return ok;
  }

  void refuse(std::string_view reason) {
    if (++refused_ <= limits::listed_problems) remark(printable(reason));
  }

  std::string path_;
  std::vector<std::string> buckets_;
  std::string type_{default_type};
  std::vector<std::string> companies_;
  std::vector<std::string> tables_;
  std::optional<std::string> new_name_;
  std::set<BucketId> chosen_;  // Empty for all.
  RecordContents written_;
  std::uint64_t refused_ = 0;
};

}  // namespace

std::unique_ptr<Command> restore_command() { return std::make_unique<Restore>(); }

}  // namespace dendro
