
#include "base/limits.h"
#include "formats/quorums.h"
#include "formats/time_arguments.h"
#include "formats/url.h"
#include "net/runtime/thread.h"
#include "tools/cli/client_command.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"
#include "tools/sensors/company_zone.h"
#include "tools/sensors/file_loader.h"

namespace dendro {
namespace {

class IngestCommand final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.push_back(
        {"FILE", &paths_, "Tables, JSON or line protocol, perhaps gzipped; - is standard input", "", true});
    options.push_back(
        {"--rejects", &rejects_path_, "Copy the rows that are rejected or conflict to this file", "FILE"});
    options.push_back({"--w", &write_quorum_, "How many replicas must store each reading", "QUORUM"});
    options.push_back(
        {"--retry-for", &retry_seconds_, "How long to go on trying while no node takes a write", "SECONDS"});
    return operation_.added_to(std::move(options));
  }

  Result<Exit> run_with(Client& client) override {
    auto target = flags_.path("readings");
    if (!target) return wrong_usage(target.error().message);
    const Query query = flags_.query();
    TRY_ASSIGN(const std::string zone,
               span_needs_zone(query) ? fetch_company_zone(client, flags_.company()) : std::string());
    const auto options = parse_read_options(query, Spelling::flag, wall_clock(), zone);
    if (!options) return wrong_usage(options.error().message);
    if (write_quorum_) {
      if (const auto quorum = parse_quorum("--w", *write_quorum_); !quorum) return wrong_usage(quorum.error().message);
    }
    if (rejects_path_ && rejects_.emplace(*rejects_path_, paths_).is_an_input(*rejects_path_)) {
      return wrong_usage("--rejects names one of the input files: choose another");
    }
    if (operation_.options().purge && !options->replace) return wrong_usage("--purge goes with --replace");
    give_way();
    target_ = std::move(*target);
    operation_.set_dry_run(options->dry_run);
    if (options->replace) {
      TRY(operation_.confirm(client, "replace", "readings would be erased or replaced",
                             [&](ClientOperation& dry_run) { return count_lost(*options, dry_run); }));
    }
    ClientOperation operation(options->replace ? "replace" : "ingest", operation_.options());
    TRY_ASSIGN(FileLoader::Outcome loaded, load(*options, operation, rejects_ ? &*rejects_ : nullptr));
    return tell(std::move(loaded), operation);
  }

  Result<FileLoader::Outcome> load(const ReadOptions& options, ClientOperation& operation, Rejects* rejects) const {
    FileLoader loader(paths_, options, rejects);
    TRY(loader.survey());
    Query parameters;
    if (write_quorum_) parameters.add("w", *write_quorum_);
    if (options.replace) parameters.add("replace", loader.replace_parameter());
    TRY_ASSIGN(auto clients, make_upload_clients(std::chrono::seconds(retry_seconds_)));
    Shipper shipper(std::move(clients), target_ + parameters.encoded(), operation);
    return loader.load(shipper);
  }

  Result<std::optional<std::uint64_t>> count_lost(const ReadOptions& options, ClientOperation& dry_run) const {
    if (!std::ranges::all_of(paths_, can_be_read_twice)) return std::optional<std::uint64_t>();
    TRY_ASSIGN(const FileLoader::Outcome loaded, load(options, dry_run, nullptr));
    if (!loaded.failures.empty()) return error(Errc::invalid, "{}", printable(loaded.failures.front()));
    return std::optional(dry_run.outcome().effect.erased);
  }

  Result<Exit> tell(FileLoader::Outcome loaded, const ClientOperation& operation) const {
    const IngestReport& total = loaded.report;
    const std::vector<std::string>& failures = loaded.failures;
    const OperationOutcome outcome = operation.outcome();
    remark_on(total);
    if (!total.problems.empty() && !rejects_) remark("--rejects FILE collects these rows, to mend and ingest again");
    for (const std::string& failure : failures) remark("dendro: " + printable(failure));
    std::string text;
    std::vector<Preview> previews;
    for (auto& [name, preview] : loaded.previews) {
      text += preview_text(name, preview);
      previews.push_back(std::move(preview));
    }
    if (json()) {
      TRY(print(total.json(outcome, failures.empty() ? "" : failures.front(), outcome.dry_run ? &previews : nullptr)));
    } else if (failures.empty() || total.stored + total.duplicates > 0 || !text.empty()) {
      TRY(print(text + table_of(total)));
      if (outcome.effect.erased > 0)
        remark(fmt::format("{} readings {} erased or replaced", count_text(outcome.effect.erased), operation_.were()));
      if (total.stored + outcome.effect.erased > 0) operation.remark_on_undo();
    }
    if (!failures.empty()) return Exit::failed;
    return total.conflicts + total.rejected > 0 ? Exit::some_rejected : Exit::done;
  }

  ParameterFlags flags_{read_parameters()};
  std::vector<std::string> paths_;
  std::optional<std::string> write_quorum_;
  std::uint32_t retry_seconds_ = 15;
  std::optional<std::string> rejects_path_;

  OperationFlags operation_;

  std::string target_;
  std::optional<Rejects> rejects_;
};

}  // namespace

std::unique_ptr<Command> ingest_command() { return std::make_unique<IngestCommand>(); }

}  // namespace dendro
