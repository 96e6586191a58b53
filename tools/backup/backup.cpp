#include "formats/url.h"
#include "tools/backup/backup_file.h"
#include "tools/cli/output_file.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

class Backup final : public ClientCommand {
  Options own_options() override {
    return {{"FILE", &path_, "The backup to write or inspect; - is standard output or input", "", true},
            {"--bucket", &buckets_, "Only this bucket; may be repeated", "B"},
            type_option(type_),
            {"--table", &tables_, "Only this table; may be repeated", "T"},
            {"--company", &companies_, "Only this company; may be repeated", "C"},
            {"--overwrite", &overwrite_, "Replace FILE if it exists, once the new backup is whole"},
            {"--inspect", &inspect_, "Check FILE and show what it holds, without a cluster"}};
  }

  Result<Exit> run_with(Client& client) override {
    const bool to_output = path_ == "-" && !inspect_;
    if (inspect_ && (overwrite_ || !buckets_.empty() || !companies_.empty() || !tables_.empty())) {
      return wrong_usage("--inspect takes none of --bucket, --company, --table and --overwrite");
    }
    if (to_output && output_is_terminal()) return wrong_usage("a backup is not for a terminal; name a file or a pipe");

    BackupSurvey survey;
    if (inspect_) {
      TRY_ASSIGN(BackupSource source, BackupSource::open(path_));
      TRY(source.check(survey, false));
    } else if (to_output) {
      TRY(download(client, survey, print));
    } else {
      PendingFile file;
      TRY(file.create(path_, overwrite_));
      TRY(download(client, survey, [&](std::string_view piece) { return file.write(piece); }));
      TRY(file.publish());
    }
    const std::string report = json() ? survey.json() : survey.text();
    if (to_output) {
      remark(std::string_view(report).substr(0, report.size() - 1));
    } else {
      TRY(print(report));
    }
    return Exit::done;
  }

  Status download(Client& client, BackupSurvey& survey, const Client::Sink& store) const {
    Query query;
    for (const std::string& bucket : buckets_) query.add("bucket", bucket);
    query.add("type", type_);
    for (const std::string& table : tables_) query.add("table", table);
    for (const std::string& company : companies_) query.add("company", company);
    Progress progress("Backing up");
    const Client::Sink sink = [&](std::string_view piece) -> Status {
      TRY(survey.feed(piece));
      progress.update(0, 0, bytes_text(survey.bytes()));
      return store(piece);
    };
    TRY_ASSIGN(const Reply reply, client.send({.target = "/backup" + query.encoded()}, sink));
    if (!reply.succeeded()) return reply.failure();
    return survey.finish();
  }

  std::string path_;
  std::vector<std::string> buckets_;
  std::string type_{default_type};
  std::vector<std::string> companies_;
  std::vector<std::string> tables_;
  bool overwrite_ = false;
  bool inspect_ = false;
};

}  // namespace

std::unique_ptr<Command> backup_command() { return std::make_unique<Backup>(); }

}  // namespace dendro
