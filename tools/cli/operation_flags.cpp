#include "tools/cli/operation_flags.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <thread>

#include "base/text.h"
#include "formats/text/json.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

constexpr int purge_tries = 15;

Json member_of(const std::string& json, const char* name) {
  Json object = Json::parse(json, nullptr, false);
  return object.is_object() ? object[name] : Json();
}

Status ask(std::optional<std::uint64_t> count, std::string_view loss, bool for_good) {
  std::cerr << fmt::format("{} {}. That {} be undone. Go on? [y/N] ",
                           count ? count_text(*count) : "An unknown number of", printable(loss),
                           for_good ? "cannot" : "can");
  std::string answer;
  std::getline(std::cin, answer);
  answer = lower_case(answer);
  if (answer == "y" || answer == "yes") return ok;
  return error(Errc::invalid, "nothing was changed");
}

}  // namespace

std::uint64_t OperationAnswer::count(const char* name) const {
  const Json member = member_of(json_, name);
  return member.is_number_unsigned() ? member.get<std::uint64_t>() : 0;
}

std::string OperationAnswer::text(const char* name) const {
  const Json member = member_of(json_, name);
  return member.is_string() ? member.get<std::string>() : "";
}

Result<Exit> OperationAnswer::show(bool as_json, std::string_view summary) const {
  TRY(print(as_json ? json_ : summary));
  if (!as_json && !text("undo_until").empty()) remark_on_undo(text("operation"), text("undo_until"));
  return Exit::done;
}

Options OperationFlags::added_to(Options own, bool with_purge) {
  if (std::ranges::count(own, "--dry-run", &Option::name) == 0)
    own.push_back({"--dry-run", &options_.dry_run, "Say how much it would change, and change nothing"});
  own.push_back({"--yes", &yes_, "Do not ask first; only a terminal is asked"});
  if (with_purge)
    own.push_back({"--purge", &options_.purge, "Destroy at once, with no undo; for the cluster's administrator"});
  return own;
}

bool OperationFlags::asks() const {
  return !yes_ && !options_.dry_run && isatty(STDIN_FILENO) == 1 && isatty(STDERR_FILENO) == 1;
}

Status OperationFlags::confirm(Client& client, const std::string& action, std::string_view loss,
                               const Count& count) const {
  if (!asks()) return ok;
  ClientOperation dry_run(action, {.dry_run = true, .purge = options_.purge});
  TRY_ASSIGN(const bool has_undo, dry_run.open(client));
  if (!has_undo) return ask(std::nullopt, loss, true);
  TRY_ASSIGN(const std::optional<std::uint64_t> lost, count(dry_run));
  // A drop also takes settings and tokens, and a purge what earlier operations have kept.
  if (lost == 0U && action != "drop" && !options_.purge) return ok;
  return ask(lost, loss, options_.purge);
}

Result<OperationAnswer> OperationFlags::run(Client& client, const std::string& action, std::string_view loss,
                                            const ClientRequest& request) const {
  const auto count = [&](ClientOperation& dry_run) -> Result<std::optional<std::uint64_t>> {
    TRY_ASSIGN(std::string answer, dry_run.fetch(client, request));
    return std::optional(OperationAnswer(std::move(answer)).count("erased"));
  };
  if (!loss.empty()) TRY(confirm(client, action, loss, count));
  ClientOperation operation(action, options_);
  auto answer = operation.fetch(client, request);
  // A node whose disk has just run over needs a moment to let go of its reserve.
  const auto may_pass = [&] {
    return !answer && (answer.error().code == Errc::unknown || answer.error().code == Errc::unavailable);
  };
  for (int tries = 1; options_.purge && request.repeatable && tries < purge_tries && may_pass(); ++tries) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    answer = operation.fetch(client, request);
  }
  if (answer) return OperationAnswer(std::move(*answer));
  if (answer.error().code == Errc::unknown) operation.remark_on_undo();
  return answer.error();
}

Result<Exit> OperationFlags::drop(Client& client, const std::string& target, std::string_view name,
                                  std::string_view items, bool as_json) const {
  const std::string loss = fmt::format("{} of {} would be dropped", items, name);
  TRY_ASSIGN(const OperationAnswer answer, run(client, "drop", loss, {"DELETE", target}));
  if (answer.json().empty())
    return OperationAnswer(json_line({{"dropped", name}})).show(as_json, fmt::format("Dropped {}\n", printable(name)));
  return answer.show(as_json, fmt::format("{} {}, with {} {}\n", options_.dry_run ? "Would drop" : "Dropped",
                                          printable(name), count_text(answer.count("erased")), items));
}

Result<OperationAnswer> OperationFlags::run_on_operation(Client& client, const std::string& target,
                                                         std::string_view loss, bool for_good) const {
  const std::string dry_target = target + "?dry_run=true";
  if (asks()) {
    TRY_ASSIGN(std::string counted, client.fetch({"POST", dry_target}));
    const std::uint64_t lost = OperationAnswer(std::move(counted)).count("erased");
    if (lost > 0 || for_good) TRY(ask(lost, loss, for_good));
  }
  TRY_ASSIGN(std::string answer, client.fetch({"POST", options_.dry_run ? dry_target : target}));
  return OperationAnswer(std::move(answer));
}

bool can_be_read_twice(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace dendro
