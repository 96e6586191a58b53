#include <sys/stat.h>

#include <algorithm>

#include "base/limits_input.h"
#include "base/limits_tables.h"
#include "formats/tables/record_import.h"
#include "formats/text/csv_text.h"
#include "formats/url.h"
#include "net/runtime/thread.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/rejects.h"
#include "tools/cli/terminal.h"
#include "tools/tables/record_sender.h"
#include "tools/tables/table_command.h"

namespace dendro {
namespace {

constexpr std::size_t deletions_per_batch = 1024;

// Empty for a pipe. A file's clock moves in steps, so this is the end of its step.
std::optional<std::int64_t> time_of_file(const std::string& path) {
  struct stat file {};
  timespec step{};
  if (stat(path == "-" ? "/dev/stdin" : path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  clock_getres(CLOCK_REALTIME_COARSE, &step);
  const std::int64_t modified = file.st_mtim.tv_sec * nanos_per_second + file.st_mtim.tv_nsec + step.tv_nsec;
  return import_time(std::min(wall_clock() - limits::import_time_step, modified));
}

// A rejected row keeps its time, or mending the file would make it newer than what has changed since.
std::string with_time(const Layout& layout, std::string_view row, std::string_view time) {
  std::string timed(row);
  if (layout.syntax == Syntax::json) {
    const std::size_t brace = row.find('{');
    const bool fits = brace != std::string_view::npos && row.find(R"("_time")") == std::string_view::npos;
    return fits ? timed.insert(brace + 1, fmt::format(R"("_time":"{}",)", time)) : timed;
  }
  const auto is_time = [&](const Column& column) { return layout.options.renamed(column.name) == "_time"; };
  const bool is_lead = row == layout.lead;
  if (const auto column = std::ranges::find_if(layout.columns, is_time); column != layout.columns.end()) {
    if (is_lead || !row.ends_with('\n')) return timed;
    CellReader cells(row, layout.separator);
    cells.begin_row();
    for (auto before = column - layout.columns.begin(); before > 0 && !cells.row_ended(); --before) cells.take();
    const char* const begin = cells.next();
    if (cells.row_ended() || !cells.take().empty()) return timed;
    const std::size_t at = begin - row.data();
    return timed.replace(at, row.find_first_of(std::string{layout.separator, '\r', '\n'}, at) - at, time);
  }
  return timed.insert(is_lead ? row.rfind(layout.header) : 0,
                      fmt::format("{}{}", is_lead ? "_time" : time, layout.separator));
}

// The ids that a snapshot has, hashed.
struct Snapshot {
  std::vector<std::uint64_t> ids;
  bool whole = true;  // Every row's id is known.

  void add(std::string_view id) {
    ids.push_back(hash64(id));
    whole = whole && !id.empty();
  }
};

class ImportCommand final : public TableCommand {
  Options table_options() override {
    Options options = flags_.parameter_options();
    options.insert(
        options.begin(),
        {"FILE", &path_, "CSV or a workbook with a header, or JSON, perhaps packed; - is standard input", "", true});
    options.push_back({"--snapshot", &is_snapshot_,
                       "The file is the whole table: as --replace, and delete the records that it lacks"});
    options.push_back({"--rejects", &rejects_path_, "Copy the rows that are rejected to this file", "FILE"});
    return operation_.added_to(std::move(options));
  }

  Result<Exit> run_with(Client& client) override {
    auto parsed = parse_import_options(flags_.query(), Spelling::flag, wall_clock());
    if (!parsed) return wrong_usage(parsed.error().message);
    options_ = std::move(*parsed);
    options_.read.replace = options_.read.replace || is_snapshot_;
    if (!options_.time) options_.time = time_of_file(path_);
    Rejects rejects(rejects_path_.value_or(""), {path_},
                    [time = time_text(options_.time.value_or(import_time(wall_clock())))](
                        const Layout& layout, std::string_view row) { return with_time(layout, row, time); });
    if (rejects_path_ && rejects.is_an_input(*rejects_path_))
      return wrong_usage("--rejects names the input file: choose another");

    TRY_ASSIGN(const std::string packed, client.fetch({.target = path("/import")}));
    auto definition = decode<std::pair<std::uint32_t, Schema>>(packed, "definition");
    if (!definition || definition->first != packed_records_format)
      return error(Errc::corrupt, "the reply is not that of a Dendro node of this version");
    const Catalog catalog(table(), std::move(definition->second));
    const std::string name = path_ == "-" ? "standard input" : path_;
    TRY(operation_.confirm(client, "import", "records would be changed or deleted",
                           [&](ClientOperation& dry_run) { return count_lost(catalog, dry_run); }));
    ClientOperation operation("import", operation_.options());
    auto input = open_input();
    Status done = input ? import(catalog, *input, name, operation) : input.error();
    operation.count_erased(report_.updated + report_.deleted);
    if (done && rejects_path_ && report_.faults.rejected > 0) {
      TRY_ASSIGN(const std::string written, rejects.copy(*input, options_.read, report_.faults));
      report_.faults.notice("the rejected rows are copied to " + written);
    }
    return tell(name, done, operation);
  }

  Result<InputFile> open_input() {
    TRY_ASSIGN(InputFile input, InputFile::open(path_, rejects_path_.has_value()));
    TRY_ASSIGN(const std::vector<InputPart> parts, input.parts(options_.read, report_.faults.open));
    if (parts.empty()) return input;
    TRY(check_one_part(parts));
    options_.read = parts.front().adapt(std::move(options_.read));
    return InputFile::of_part(parts.front());
  }

  Result<std::optional<std::uint64_t>> count_lost(const Catalog& catalog, ClientOperation& dry_run) {
    if (!can_be_read_twice(path_)) return std::optional<std::uint64_t>();
    TRY_ASSIGN(InputFile input, open_input());
    if (const Status done = import(catalog, input, path_, dry_run); !done)
      return error(done.error().code, "{}", printable(path_ + ": " + done.error().message));
    snapshot_ = {};
    const ImportReport counted = std::exchange(report_, {});
    return std::optional(counted.updated + counted.deleted);
  }

  Status import(const Catalog& catalog, InputFile& input, const std::string& name, ClientOperation& operation) {
    give_way();
    const std::int64_t begun = wall_clock();
    TRY_ASSIGN(auto clients, make_upload_clients(std::chrono::seconds(15)));
    RecordSender sender(std::move(clients), path("/import"), operation, catalog.schema().incarnation, report_);
    RecordImport rows(catalog, options_, report_.faults, [this](std::string_view id) { note_id(id); });
    const Status sent = send_rows(input, name, rows, sender);
    TRY(sender.drain());
    TRY(sent);
    return is_snapshot_ ? delete_the_rest(catalog, options_.time.value_or(begun), sender, rows.change_options()) : ok;
  }

  Status send_rows(InputFile& input, const std::string& name, RecordImport& rows, RecordSender& sender) {
    Progress progress(printable(name));
    std::vector<char> buffer(limits::block_bytes);
    for (std::uint64_t bytes = 0; !rows.ended();) {
      TRY_ASSIGN(auto batches, rows.take());
      if (batches) {
        for (RecordBatch& batch : *batches) {
          for (const RecordChange& change : batch.changes) note_id(change.id);
          TRY(sender.send(std::move(batch), rows.change_options()));
        }
      } else if (!rows.ended()) {
        TRY_ASSIGN(const std::size_t count, input.read(buffer));
        TRY(rows.feed({buffer.data(), count}));
        progress.update(bytes += count, input.size(),
                        fmt::format("{} records", count_text(report_.created + report_.updated + report_.unchanged)));
      }
    }
    return ok;
  }

  void note_id(std::string_view id) {
    if (is_snapshot_) snapshot_.add(id);
  }

  // A record that has been written since the snapshot's time stays.
  Status delete_the_rest(const Catalog& catalog, std::int64_t time, RecordSender& sender,
                         const ChangeOptions& options) {
    if (snapshot_.ids.empty()) return error(Errc::invalid, "the snapshot has no rows, so nothing is deleted");
    if (!snapshot_.whole) {
      report_.faults.notice("the records that the snapshot lacks are not deleted, as a rejected row's id is unknown");
      return ok;
    }
    // Told first, so that an older file adds no record behind the listing.
    const RecordChange whole{.id = std::string(snapshots_id), .action = RecordChange::Action::update, .time = time};
    TRY(sender.send({.changes = {whole}}, options));
    TRY(sender.drain());
    std::ranges::sort(snapshot_.ids);
    const RecordChange deletion{.action = RecordChange::Action::remove, .time = time};
    TRY(delete_listed(catalog, deletion, false, sender, options));
    return catalog.schema().has_history() ? delete_listed(catalog, deletion, true, sender, options) : ok;
  }

  // With `for_history`, it lists the records that have been deleted since the snapshot, whose history must show that
  // they were gone by then. Those are not counted, and may have been forgotten.
  Status delete_listed(const Catalog& catalog, RecordChange deletion, bool for_history, RecordSender& sender,
                       const ChangeOptions& options) {
    const std::string& id_field = catalog.id_field().name;
    JsonParser parser;
    RecordBatch batch;
    std::string text;
    const auto take = [&](std::string_view piece) -> Status {
      std::string_view rest = text.append(piece);
      for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
        TRY_ASSIGN(const JsonNode* const record, parser.parse(rest.substr(0, end)));
        const JsonNode* const id = record->find(id_field);
        if (id == nullptr || std::ranges::binary_search(snapshot_.ids, hash64(id->text))) continue;
        if (for_history && record->find("_deleted") == nullptr) continue;
        deletion.id = id->text;
        batch.changes.push_back(deletion);
        if (!for_history) batch.lines.push_back(0);
        if (batch.changes.size() == deletions_per_batch) TRY(sender.send(std::exchange(batch, {}), options));
      }
      text = std::string(rest);
      return ok;
    };
    TRY_ASSIGN(Client client, make_client({}));
    std::string target = path("/export?format=jsonl&fields=" + url_encode(id_field));
    if (for_history) target += "&since=" + url_encode(time_text(deletion.time.value_or(0)));
    TRY_ASSIGN(const Reply reply, client.send({.target = target}, take));
    if (!reply.succeeded() && !(for_history && reply.failure().code == Errc::conflict)) return reply.failure();
    if (!batch.changes.empty()) TRY(sender.send(std::move(batch), options));
    return sender.drain();
  }

  Result<Exit> tell(const std::string& name, const Status& done, const ClientOperation& operation) {
    for (Problem& problem : report_.faults.problems) problem.file = name;
    for (ProblemKind& kind : report_.faults.kinds) kind.file = name;
    remark_on(report_.faults);
    if (report_.faults.rejected > 0 && !rejects_path_)
      remark("--rejects FILE collects these rows, to mend and import again");
    if (report_.passed_over + report_.older > 0 && options_.time) {
      remark(fmt::format("What has changed since {}, the time of the rows, stays as it is; --time now overrides it",
                         time_text(*options_.time)));
    }
    const std::string failure = done ? "" : fmt::format("{}: {}", name, done.error().message);
    if (!done) remark("dendro: " + printable(failure));
    Table counts({"created", "updated", "unchanged", "deleted", "older", "rejected"});
    counts.add({count_text(report_.created), count_text(report_.updated), count_text(report_.unchanged),
                count_text(report_.deleted), count_text(report_.older), count_text(report_.faults.rejected)});
    if (json() || done || report_.created + report_.updated > 0)
      TRY(print(json() ? report_.json(operation.outcome(), failure) : counts.text()));
    if (operation.dry_run() && !json()) remark("This was a dry run: nothing was changed");
    if (report_.created + report_.updated + report_.deleted > 0 && !json()) operation.remark_on_undo();
    return !done ? Exit::failed : report_.faults.rejected > 0 ? Exit::some_rejected : Exit::done;
  }

  ParameterFlags flags_{import_parameters()};
  std::string path_;
  bool is_snapshot_ = false;
  std::optional<std::string> rejects_path_;
  OperationFlags operation_;

  ImportOptions options_;
  ImportReport report_;
  Snapshot snapshot_;
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace dendro
