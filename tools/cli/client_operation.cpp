#include "tools/cli/client_operation.h"

#include "formats/text/json.h"
#include "formats/text/time_text.h"
#include "formats/time_arguments.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

// A node takes an id for a day.
constexpr std::chrono::hours id_used_for{12};

}  // namespace

Result<bool> ClientOperation::open(Client& client) {
  const std::lock_guard lock(mutex_);
  TRY(open_if_due(client));
  return !ids_.empty();
}

Status ClientOperation::open_if_due(Client& client) {
  const auto now = std::chrono::steady_clock::now();
  if (opened_ && now - *opened_ < id_used_for) return ok;
  TRY_ASSIGN(const Reply reply, client.send({"POST", "/operations?action=" + action_}));
  if (!reply.succeeded() && reply.status != 404) return reply.failure();
  opened_ = now;
  Json answer = Json::parse(reply.body, nullptr, false);
  if (!answer.is_object() || !answer["operation"].is_string()) return ok;
  const auto id = OperationId::parse(answer.value("operation", ""));
  if (!id || !answer["undo_until"].is_string()) return error(Errc::corrupt, "the answer is not Dendro's");
  TRY_ASSIGN(const std::int64_t until, parse_time("undo_until", answer.value("undo_until", ""), 0));
  if (ids_.empty() && !options_.purge) undo_until_ = until;
  ids_.push_back(*id);
  return ok;
}

Result<Reply> ClientOperation::send(Client& client, ClientRequest request) {
  const auto add = [&](std::string_view parameter) {
    request.target += request.target.find('?') == std::string::npos ? '?' : '&';
    request.target += parameter;
  };
  {
    const std::lock_guard lock(mutex_);
    TRY(open_if_due(client));
    // A node that is not upgraded might pass over the parameter, and make the change. It does know that of an erase.
    if (options_.dry_run && ids_.empty() && action_ != "erase")
      return error(Errc::invalid, "--dry-run needs every node to be upgraded");
    if (!ids_.empty()) add("operation=" + ids_.back().text());
    if (!ids_.empty() && options_.purge) add("purge=true");
  }
  if (options_.dry_run) add("dry_run=true");
  return client.send(request);
}

Result<std::string> ClientOperation::fetch(Client& client, ClientRequest request) {
  TRY_ASSIGN(Reply reply, send(client, std::move(request)));
  if (!reply.succeeded()) return reply.failure();
  return std::move(reply.body);
}

void ClientOperation::count_erased(std::uint64_t count) {
  const std::lock_guard lock(mutex_);
  erased_ += count;
}

OperationOutcome ClientOperation::outcome() const {
  const std::lock_guard lock(mutex_);
  if (ids_.empty() || options_.dry_run) return {.effect = {.erased = erased_}, .dry_run = options_.dry_run};
  return {ids_.front(), {.erased = erased_}, false, undo_until_};
}

void ClientOperation::remark_on_undo() const {
  const std::lock_guard lock(mutex_);
  if (options_.dry_run || undo_until_ == 0) return;
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile a reverse view.
  for (auto id = ids_.rbegin(); id != ids_.rend(); ++id) dendro::remark_on_undo(id->text(), time_text(undo_until_));
}

void remark_on_undo(std::string_view id, std::string_view until) {
  remark(printable(fmt::format("Until {}Z this can be taken back: dendro undo {}",
                               until.substr(0, sizeof("2024-01-15T00:00") - 1), id)));
}

}  // namespace dendro
