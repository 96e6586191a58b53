#include "base/hash.h"
#include "base/text.h"
#include "formats/quorums.h"
#include "net/runtime/thread.h"
#include "tools/cli/client_command.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/settings.h"
#include "tools/cli/terminal.h"
#include "tools/sensors/company_client.h"
#include "tools/sensors/folder_watch.h"
#include "tools/sensors/ingest_outcome.h"
#include "tools/sensors/profile_client.h"

namespace dendro {
namespace {

class IngestCommand final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.insert(
        options.end(),
        {{"FILE", &paths_,
          "Files or folders of tables, workbooks, JSON, XML or line protocol, perhaps packed; - is standard input", "",
          true},
         {"--exclude", &excluded_, "Leave out the files of a folder that fit this, such as *.md", "PATTERN"},
         {"--watch", &watch_, "Keep loading what is new or has grown, until stopped"},
         {"--state", &state_path_, "Where --watch remembers what it has read (default: under ~/.local/state/dendro)",
          "FILE"},
         {"--save-profile", &saved_profile_, "Keep these flags as a profile, if the files can be read with them",
          "NAME"},
         {"--match", &matches_, "The paths that the saved profile is for; without it, the files with this header",
          "PATTERN"},
         {"--rejects", &rejects_path_, "Copy the rows that are rejected or conflict to this file", "FILE"},
         {"--w", &write_quorum_, "How many replicas must store each reading", "QUORUM"},
         {"--retry-for", &retry_seconds_, "How long to go on trying while no node takes a write", "SECONDS"}});
    return operation_.added_to(std::move(options));
  }

  Status check_flags() {
    if (write_quorum_) TRY(parse_quorum("--w", *write_quorum_));
    if (operation_.options().purge && !given_.replace) return error(Errc::invalid, "--purge goes with --replace");
    if (!matches_.empty() && !saved_profile_) return error(Errc::invalid, "--match goes with --save-profile");
    if (state_path_ && !watch_) return error(Errc::invalid, "--state goes with --watch");
    if (saved_profile_) TRY(parse_profile(*saved_profile_, profile_query({}), Spelling::flag, wall_clock()));
    const bool cannot_watch = given_.replace || given_.dry_run || rejects_path_ || saved_profile_ ||
                              !std::ranges::all_of(paths_, [](const std::string& path) {
                                return path != "-" && std::filesystem::exists(path);
                              });
    if (watch_ && cannot_watch)
      return error(
          Errc::invalid,
          "--watch takes files and folders that exist, and none of --replace, --dry-run, --rejects and --save-profile");
    return ok;
  }

  Result<Exit> run_with(Client& client) override {
    auto target = flags_.path("readings");
    if (!target) return wrong_usage(target.error().message);
    target_ = std::move(*target);
    TRY_ASSIGN(const Company company, needs_company_zone(flags_.query()) ? fetch_settings(client, true) : Company());
    auto given = parse_read_options(flags_.query(), Spelling::flag, wall_clock(), company);
    if (given) given_ = std::move(*given);
    if (const Status checked = given ? check_flags() : given.error(); !checked)
      return wrong_usage(checked.error().message);
    give_way();
    if (watch_) return watch();
    files_ = find_files(paths_, excluded_);
    if (files_.empty()) return error(Errc::not_found, "{} holds no files", printable(paths_.front()));
    std::vector<std::string> inputs;
    for (const FoundFile& file : files_) inputs.push_back(file.path);
    if (rejects_path_ && rejects_.emplace(*rejects_path_, inputs).is_an_input(*rejects_path_))
      return wrong_usage("--rejects names one of the input files: choose another");
    return load_once(client);
  }

  Result<Exit> load_once(Client& client) {
    operation_.set_dry_run(given_.dry_run);
    TRY_ASSIGN(const Answers answers, fetch_answers(std::chrono::seconds(given_.dry_run ? 0 : retry_seconds_)));
    if (given_.replace) {
      TRY(operation_.confirm(client, "replace", "readings would be erased or replaced",
                             [&](ClientOperation& dry_run) { return count_lost(answers, dry_run); }));
    }
    // What a pipe has sent is stored before the command ends.
    if (files_.size() == 1 && !can_be_read_twice(files_[0].path) && !given_.replaces_span())
      stop_ = Signals{SIGTERM, SIGINT}.descriptor();
    ClientOperation operation(given_.replace ? "replace" : "ingest", operation_.options());
    TRY_ASSIGN(IngestOutcome outcome, load(answers, operation, true));
    if (saved_profile_ && outcome.failures().empty()) save(client, answers, outcome);
    outcome.remark_on_all();
    const IngestReport& total = outcome.total();
    if (!total.problems.empty() && !rejects_) remark("--rejects FILE collects these rows, to mend and ingest again");
    const OperationOutcome done = operation.outcome();
    TRY(print(json() ? outcome.json(done) : outcome.text()));
    if (!json() && done.effect.erased > 0)
      remark(fmt::format("{} readings {} erased or replaced", count_text(done.effect.erased), operation_.were()));
    if (!json() && total.stored + done.effect.erased > 0) operation.remark_on_undo();
    return outcome.exit();
  }

  Query profile_query(const Query& earlier) const {
    Query query;
    const Query given = flags_.query();
    for (const auto& [name, value] : (earlier.parameters().empty() ? given : earlier).parameters()) {
      if (is_answer(name)) query.add(name, value);
    }
    for (const std::string& pattern : matches_) query.add("match", pattern);
    return query;
  }

  // A dry run can do without a cluster, and an older node has no serial tags.
  Result<Company> fetch_settings(Client& client, bool needs_zone) const {
    auto company = fetch_company(client, flags_.company());
    if (company) return company;
    if (!needs_zone) return given_.dry_run || company.error().code == Errc::not_found ? Company() : std::move(company);
    return error(company.error().code,
                 "cannot learn the company's time zone: {}. Times with an offset, such as 2024-01-15T00:00Z, need none",
                 company.error().message);
  }

  Result<Answers> fetch_answers(std::chrono::seconds patience) const {
    Query query = flags_.query();
    // A profile that is being saved is to answer for itself, and builds only on one that is named.
    if (saved_profile_ && !query.find("profile")) query.add("profile", "none");
    const auto gives_serial = [](const std::string& pattern) { return pattern.find("{serial}") != std::string::npos; };
    if (const auto pattern = std::ranges::find_if(matches_, gives_serial);
        pattern != matches_.end() && !query.find("serial_from_path"))
      query.add("serial_from_path", *pattern);
    TRY_ASSIGN(Client client, make_client({.retry_for = patience}));
    auto profiles = query.find("profile") == "none" ? std::vector<Profile>() : fetch_profiles(client, flags_.company());
    if (!profiles && (!given_.dry_run || query.find("profile"))) return profiles.error();
    if (!profiles) {
      remark(printable("No profile is used, as they cannot be fetched: " + profiles.error().message));
      profiles = std::vector<Profile>();
    }
    const auto has_dates = [&](const Profile& profile) { return needs_company_zone(with_answers(profile, {})); };
    const bool needs_zone = needs_company_zone(query) || std::ranges::any_of(*profiles, has_dates);
    TRY_ASSIGN(Company company, fetch_settings(client, needs_zone));
    return Answers(std::move(*profiles), std::move(query), Spelling::flag, wall_clock(), std::move(company));
  }

  void save(Client& client, const Answers& answers, IngestOutcome& outcome) const {
    const auto base =
        std::ranges::find(answers.profiles(), flags_.query().find("profile").value_or(""), &Profile::name);
    Query query = profile_query(base != answers.profiles().end() ? with_answers(*base, flags_.query()) : Query());
    if (matches_.empty() && !outcome.header().empty()) query.add("header", outcome.header());
    const std::string use = !matches_.empty()      ? "for the files that fit its pattern"
                            : query.find("header") ? "for the files that have this header"
                                                   : "for use with --profile";
    const Status saved = given_.dry_run ? ok : save_profile(client, flags_.company(), *saved_profile_, query);
    if (!saved) return outcome.fail("the profile is not saved: " + saved.error().message);
    outcome.notice(fmt::format("the profile {} {} saved, {}", in_quotes(*saved_profile_),
                               given_.dry_run ? "would be" : "is", use));
  }

  Result<std::unique_ptr<Shipper>> make_shipper(ClientOperation& operation, std::string_view replace,
                                                std::uint32_t retry_seconds) const {
    Query parameters;
    if (write_quorum_) parameters.add("w", *write_quorum_);
    if (!replace.empty()) parameters.add("replace", replace);
    TRY_ASSIGN(auto clients, make_upload_clients(std::chrono::seconds(retry_seconds)));
    return std::make_unique<Shipper>(std::move(clients), target_ + parameters.encoded(), operation);
  }

  // A file that cannot be read does not hold up the others. A cluster that takes no writes does.
  Result<IngestOutcome> load(const Answers& answers, ClientOperation& operation, bool tells) {
    FileLoader loader(tells && rejects_ ? &*rejects_ : nullptr);
    FilePasses passes(files_, answers, given_.replaces_span() || rejects_.has_value(), stop_.get());
    IngestOutcome outcome(
        fmt::format(" --company {}{}{}", shell_word(flags_.company()), flags_text(flags_.query()), connection_flags()));
    std::string_view replace = given_.replace ? "true" : "";
    std::string notice;
    if (given_.replaces_span()) {
      TRY(survey(passes, loader));
      const SpanReplacement& replacement = loader.begin_replacing(given_.span);
      if (replacement.erases()) replace = "span";
      notice = replacement.notice();
    }
    TRY_ASSIGN(const std::unique_ptr<Shipper> shipper, make_shipper(operation, replace, retry_seconds_));
    passes.visit([&](Input& input) {
      LoadedFile loaded = loader.load(input, *shipper);
      if (tells && loaded.is_one_of_many && !json())
        static_cast<void>(print(printable(loaded.name + ": " + loaded.outcome_text()) + '\n'));
      const bool goes_on = !loaded.cluster_failed;
      outcome.add(std::move(loaded));
      return goes_on;
    });
    if (!notice.empty()) outcome.notice(notice);
    if (const Status erased = outcome.failures().empty() ? loader.erase_remainder(*shipper) : ok; !erased)
      outcome.fail(erased.error().message);
    return outcome;
  }

  static Status survey(FilePasses& passes, FileLoader& loader) {
    Status surveyed = ok;
    passes.visit([&](Input& input) {
      const Status read = loader.survey(input);
      if (!read && !(input.is_one_of_many && read.error().cause == Cause::no_readings))
        surveyed = error(read.error().code, "{}. Nothing was stored or erased",
                         printable(input.name + ": " + read.error().message));
      return static_cast<bool>(surveyed);
    });
    return surveyed;
  }

  Result<std::optional<std::uint64_t>> count_lost(const Answers& answers, ClientOperation& dry_run) {
    if (!std::ranges::all_of(files_, can_be_read_twice, &FoundFile::path)) return std::optional<std::uint64_t>();
    TRY_ASSIGN(const IngestOutcome outcome, load(answers, dry_run, false));
    if (!outcome.failures().empty()) return error(Errc::invalid, "{}", printable(outcome.failures().front()));
    return std::optional(dry_run.outcome().effect.erased);
  }

  // Other flags, or another cluster, may want all files read again.
  std::filesystem::path state_file() const {
    if (state_path_) return std::filesystem::absolute(*state_path_);
    std::string folder = environment("STATE_DIRECTORY");
    if (folder.empty())
      folder = (environment("XDG_STATE_HOME").empty() ? environment("HOME") + "/.local/state"
                                                      : environment("XDG_STATE_HOME")) +
               "/dendro";
    std::uint64_t digest = hash64(target_ + flags_.query().encoded() + urls());
    for (const std::string& path : paths_) digest = hash64(std::filesystem::absolute(path).native(), digest);
    return fmt::format("{}/watch-{:016x}", folder, digest);
  }

  Result<Exit> watch() {
    constexpr std::uint32_t retry_seconds = 1;  // Its next turn tries again.
    const Signals stop{SIGTERM, SIGINT};
    std::optional<ClientOperation> operation;
    const auto load = [&](Input& input) {
      const auto shipper = make_shipper(operation.emplace("ingest", OperationOptions()), "", retry_seconds);
      return shipper ? FileLoader(nullptr).load(input, **shipper)
                     : LoadedFile{.done = shipper.error(), .cluster_failed = true};
    };
    const auto tell = [&](LoadedFile loaded) {
      const OperationOutcome done = operation->outcome();
      const bool is_news =
          !loaded.done ||
          loaded.report.stored + loaded.report.duplicates + loaded.report.conflicts + loaded.report.rejected > 0;
      const std::string line = printable(loaded.name + ": " + loaded.outcome_text()) +
                               (done.id && loaded.report.stored > 0 ? "; operation " + done.id->text() : "") + '\n';
      loaded.is_one_of_many = true;
      IngestOutcome outcome({});
      outcome.add(std::move(loaded));
      if (is_news) static_cast<void>(print(json() ? outcome.json(done) : line));
      remark_on(outcome.total());
    };
    excluded_.push_back(state_file());
    TRY(FolderWatch({paths_, excluded_, state_file(), [this] { return fetch_answers({}); }, load, tell}).run(stop));
    return Exit::done;
  }

  ParameterFlags flags_{read_parameters()};
  std::vector<std::string> paths_;
  std::vector<std::string> excluded_;
  bool watch_ = false;
  std::optional<std::string> state_path_;
  std::optional<std::string> saved_profile_;
  std::vector<std::string> matches_;
  std::optional<std::string> write_quorum_;
  std::uint32_t retry_seconds_ = 15;
  std::optional<std::string> rejects_path_;
  OperationFlags operation_;

  ReadOptions given_;
  std::string target_;
  std::vector<FoundFile> files_;
  std::optional<Rejects> rejects_;
  Descriptor stop_;
};

}  // namespace

std::unique_ptr<Command> ingest_command() { return std::make_unique<IngestCommand>(); }

}  // namespace dendro
