#include "base/limits_input.h"
#include "formats/admin/operation_json.h"
#include "formats/backup/record_groups.h"
#include "formats/text/json.h"
#include "tools/backup/restore_plan.h"
#include "tools/cli/client_command.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

class Restore final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.insert(options.begin(), {"FILE", &path_, "The backup; - is standard input", "", true});
    return operation_.added_to(std::move(options));
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status valid = flags_.check(); !valid) return wrong_usage(valid.error().message);
    TRY_ASSIGN(BackupSource source, BackupSource::open(path_));
    BackupSurvey survey;
    TRY(source.check(survey, true));
    TRY(client.fetch({.target = "/ping"}));
    TRY_ASSIGN(Client patient, make_client({.retry_for = 30s}));
    TRY_ASSIGN(const RestorePlan plan, plan_restore(patient, flags_, source, survey));
    const std::string_view again = plan.choice.new_name ? "again with --resume" : "again";
    const auto count_replaced = [&](ClientOperation& dry_run) -> Result<std::optional<std::uint64_t>> {
      TRY(send_all(patient, source, survey, plan, dry_run));
      return std::optional(dry_run.outcome().effect.erased);
    };
    if (!plan.choice.new_name) TRY(operation_.confirm(patient, "restore", "values would be replaced", count_replaced));
    ClientOperation operation("restore", operation_.options());
    if (const Status sent = send_all(patient, source, survey, plan, operation); !sent) {
      if (written_.objects + written_.readings > 0) operation.remark_on_undo();
      return error(sent.error().code, "the restore stopped after {}: {}; once that is mended it can be run {}",
                   contents_text(written_), sent.error().message, again);
    }
    for (const std::string& notice : plan.notices) remark(notice);
    const std::uint64_t expired = plan.readings - std::min(plan.readings, written_.readings);
    const OperationOutcome outcome = operation.outcome();
    const auto write_counts = [&](JsonWriter& counts) {
      counts.member("objects", written_.objects).member("readings", written_.readings).member("expired", expired);
      write_outcome(counts.member("refused", refused_).member("dry_run", outcome.dry_run), outcome);
    };
    TRY(print(json()
                  ? json_object(write_counts) + '\n'
                  : fmt::format("{} {}.\n", outcome.dry_run ? "Would restore" : "Restored", contents_text(written_))));
    if (outcome.effect.erased > 0 && !json())
      remark(fmt::format("{} stored values {} replaced.", count_text(outcome.effect.erased), operation_.were()));
    if (!json()) operation.remark_on_undo();
    if (refused_ > 0)
      remark(fmt::format("Records left out: {}. Mend the cause, and restore {}.", count_text(refused_), again));
    if (expired > 0)
      remark(
          fmt::format("{} readings were left out, as they are past their company's retention.", count_text(expired)));
    return expired + refused_ == 0 ? Exit::done : Exit::some_rejected;
  }

  Status send_all(Client& client, BackupSource& source, const BackupSurvey& survey, const RestorePlan& plan,
                  ClientOperation& operation) {
    written_ = {};
    refused_ = 0;
    const BackupHead& head = survey.head();
    TRY(send(client, operation, {head.begun, plan.settings, head.level}, {}));
    RecordGroups groups(
        [&](std::span<const BackupRecord> records) { return send(client, operation, {.level = head.level}, records); });
    Progress progress("Restoring");
    std::uint64_t done = 0;
    const auto show = [&](std::size_t bytes) {
      progress.update(done, survey.bytes(), contents_text(written_));
      done += bytes;
    };
    TRY(for_each_chosen(
        source, plan.choice, [&](BackupRecord record) { return groups.add(std::move(record)); }, show));
    return groups.flush();
  }

  // Each request is a small backup of its own.
  Status send(Client& client, ClientOperation& operation, const BackupHead& head,
              std::span<const BackupRecord> records) {
    BackupWriter writer;
    std::string body = writer.begin(head);
    body += writer.add(records);
    body += writer.end();
    TRY_ASSIGN(const Reply reply,
               operation.send(client, {"POST", "/restore", {{"Content-Type", std::string(backup_type)}}, body}));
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
    for (const Json& notice : counts["notices"])
      remark(printable(notice.is_string() ? notice.get<std::string>() : "?"));
    if (counts["erased"].is_number_unsigned()) operation.count_erased(counts["erased"].get<std::uint64_t>());
    written_.objects += counts["objects"].get<std::uint64_t>();
    written_.readings += counts["readings"].get<std::uint64_t>();
    return ok;
  }

  void refuse(std::string_view reason) {
    if (++refused_ <= limits::listed_problems) remark(printable(reason));
  }

  std::string path_;
  RestoreFlags flags_;
  OperationFlags operation_;
  RecordContents written_;
  std::uint64_t refused_ = 0;
};

}  // namespace

std::unique_ptr<Command> restore_command() { return std::make_unique<Restore>(); }

}  // namespace dendro
