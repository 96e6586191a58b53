
#include "base/limits.h"
#include "formats/input/replacement.h"
#include "formats/input/threaded_read.h"
#include "formats/quorums.h"
#include "formats/time_arguments.h"
#include "formats/url.h"
#include "net/runtime/thread.h"
#include "tools/cli/client_command.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/rejects.h"
#include "tools/cli/terminal.h"
#include "tools/sensors/company_zone.h"
#include "tools/sensors/shipper.h"
#include "tools/sensors/surveyed_files.h"

namespace dendro {
namespace {

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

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
    return options;
  }

  Result<Exit> run_with(Client& client) override {
    auto target = flags_.path("readings");
    if (!target) return wrong_usage(target.error().message);
    const Query query = flags_.query();
    TRY_ASSIGN(const std::string zone,
               span_needs_zone(query) ? fetch_company_zone(client, flags_.company()) : std::string());
    const auto options = parse_read_options(query, Spelling::flag, wall_clock(), zone);
    if (!options) return wrong_usage(options.error().message);
    Query parameters;
    if (write_quorum_) {
      if (const auto quorum = parse_quorum("--w", *write_quorum_); !quorum) return wrong_usage(quorum.error().message);
      parameters.add("w", *write_quorum_);
    }
    if (rejects_path_ && rejects_.emplace(*rejects_path_, paths_).is_an_input(*rejects_path_)) {
      return wrong_usage("--rejects names one of the input files: choose another");
    }
    give_way();
    if (options->replaces_span()) TRY(survey(*options));
    if (options->replaces_instants() || (replacement_ && !replacement_->erases())) parameters.add("replace", "true");
    TRY_ASSIGN(auto clients, make_upload_clients(std::chrono::seconds(retry_seconds_)));
    Shipper shipper(std::move(clients), *target + parameters.encoded());
    return ingest(*options, shipper);
  }

  // Any row may be rejected, so all are read before a span is replaced.
  Status survey(const ReadOptions& options) {
    for (const std::string& path : paths_) {
      const Status read = surveyed_.add(path, input_name(path), options);
      if (!read)
        return error(read.error().code, "{}: {}. Nothing was stored or erased", input_name(path), read.error().message);
    }
    replacement_.emplace(options.span, surveyed_.rejected());
    return ok;
  }

  Status send(Shipper& shipper, Shipment shipment) {
    if (!replacement_) return shipper.send(std::move(shipment));
    for (Shipment& marked : replacement_->mark(std::move(shipment))) TRY(shipper.send(std::move(marked)));
    return ok;
  }

  // Fills in `report` even if it fails.
  Status ingest_file(const std::string& path, const std::string& name, const ReadOptions& options, Shipper& shipper,
                     IngestReport& report) {
    TRY_ASSIGN(InputFile input, replacement_ ? surveyed_.reopen_next() : InputFile::open(path, rejects_.has_value()));
    SensorReader reader(options);
    Preview preview;
    std::optional<Progress> progress(printable(name));
    const std::uint64_t answered_before = shipper.answered();
    std::uint64_t done = 0;
    const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
      TRY_ASSIGN(const std::size_t count, input.read(buffer));
      done += count;
      const std::uint64_t answered = shipper.answered() - answered_before;
      progress->update(done, input.size(), fmt::format("{}, {} readings", bytes_text(done), count_text(answered)));
      return count;
    };
    const auto sink = [&](Shipment shipment) -> Status {
      if (!options.dry_run) return send(shipper, std::move(shipment));
      preview.add(shipment);
      return ok;
    };
    Result<IngestReport> read = read_on_threads(reader, reading_threads(), source, sink);
    if (read) report = std::move(*read);
    if (const Status shipped = shipper.drain(report); !shipped) {
      cluster_failed_ = true;
      return error(shipped.error().code, "{}. It is harmless to run the same command again", shipped.error().message);
    }
    progress.reset();
    if (!read) return read.error();
    if (options.dry_run) {
      preview.describe(reader.layout());
      previews_text_ += preview_text(name, preview);
      if (json()) previews_.push_back(std::move(preview));
    }
    if (report.faulty_lines.empty() || !rejects_) return ok;
    TRY_ASSIGN(const std::string written, rejects_->copy(input, options, report.faulty_lines));
    report.notices.push_back("the rows with problems are copied to " + written);
    return ok;
  }

  Status erase_remainder(Shipper& shipper) {
    while (auto shipment = replacement_->take_remainder()) TRY(shipper.send(std::move(*shipment)));
    IngestReport nothing;
    return shipper.drain(nothing);
  }

  // A file that cannot be read does not hold up the others. A cluster that takes no writes does.
  Result<Exit> ingest(const ReadOptions& options, Shipper& shipper) {
    IngestReport total;
    std::vector<std::string> failures;
    for (const std::string& path : paths_) {
      const std::string name = input_name(path);
      IngestReport report;
      const Status done = ingest_file(path, name, options, shipper, report);
      total.add_file(name, std::move(report));
      if (!done) failures.push_back(fmt::format("{}: {}", name, done.error().message));
      if (cluster_failed_) break;
    }
    if (replacement_ && !replacement_->notice().empty()) total.notices.push_back(replacement_->notice());
    if (replacement_ && failures.empty() && !options.dry_run) {
      if (const Status erased = erase_remainder(shipper); !erased) failures.push_back(erased.error().message);
    }

    remark_on(total);
    if (!total.problems.empty() && !rejects_) remark("--rejects FILE collects these rows, to mend and ingest again");
    for (const std::string& failure : failures) remark("dendro: " + printable(failure));
    if (json()) {
      TRY(print(total.json(failures.empty() ? "" : failures.front(), options.dry_run ? &previews_ : nullptr)));
    } else if (failures.empty() || total.stored + total.duplicates > 0 || !previews_text_.empty()) {
      TRY(print(previews_text_ + table_of(total)));
    }
    if (!failures.empty()) return Exit::failed;
    return total.conflicts + total.rejected > 0 ? Exit::some_rejected : Exit::done;
  }

  ParameterFlags flags_{read_parameters()};
  std::vector<std::string> paths_;
  std::optional<std::string> write_quorum_;
  std::uint32_t retry_seconds_ = 15;
  std::optional<std::string> rejects_path_;

  std::optional<Rejects> rejects_;
  SurveyedFiles surveyed_;
  std::optional<SpanReplacement> replacement_;
  std::vector<Preview> previews_;
  std::string previews_text_;
  bool cluster_failed_ = false;
};

}  // namespace

std::unique_ptr<Command> ingest_command() { return std::make_unique<IngestCommand>(); }

}  // namespace dendro
