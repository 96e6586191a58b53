#include "tools/tables/record_sender.h"

#include <algorithm>

#include "base/hash.h"
#include "base/limits_http.h"

namespace dendro {

RecordSender::RecordSender(std::vector<Client> clients, std::string target, ClientOperation& operation,
                           std::uint32_t incarnation, ImportReport& report)
    : target_(std::move(target)),
      operation_(operation),
      incarnation_(incarnation),
      report_(report),
      pool_(std::move(clients), [this](const Upload& upload) { return land(upload); }) {}

Status RecordSender::send(RecordBatch batch, const ChangeOptions& options) {
  Upload upload{.target = &target_,
                .operation = &operation_,
                .packed = {.incarnation = incarnation_, .options = options, .changes = std::move(batch.changes)},
                .lines = std::move(batch.lines)};
  for (const RecordChange& change : upload.packed.changes) upload.ids.push_back(hash64(change.id));
  std::ranges::sort(upload.ids);
  return pool_.send(std::move(upload));
}

bool RecordSender::Upload::overlaps(const Upload& other) const {
  return std::ranges::any_of(ids, [&](std::uint64_t id) { return std::ranges::binary_search(other.ids, id); });
}

Status RecordSender::Upload::post(Client& client) { return post_part(client, std::exchange(packed.changes, {})); }

Status RecordSender::Upload::post_part(Client& client, std::vector<RecordChange> changes) {
  // An increment or an append that is sent again could count twice.
  const auto only_assigns = [](const RecordChange& change) {
    return std::ranges::count(change.edits, FieldEdit::Verb::assign, &FieldEdit::verb) == std::ssize(change.edits);
  };
  const bool repeatable = std::ranges::all_of(changes, only_assigns);
  packed.changes = std::move(changes);
  const std::string body = encode(packed);
  changes = std::exchange(packed.changes, {});
  if (body.size() > limits::upload_body_bytes && changes.size() > 1) {
    const auto middle = changes.begin() + std::ssize(changes) / 2;
    TRY(post_part(client, {std::make_move_iterator(changes.begin()), std::make_move_iterator(middle)}));
    return post_part(client, {std::make_move_iterator(middle), std::make_move_iterator(changes.end())});
  }
  changes.clear();
  TRY_ASSIGN(const std::string reply,
             operation->fetch(
                 client, {"POST", *target, {{"Content-Type", std::string(packed_records_type)}}, body, repeatable}));
  TRY_ASSIGN(auto answered, decode<std::vector<ChangeOutcome>>(reply, "answer to a write"));
  std::ranges::move(answered, std::back_inserter(outcomes));
  return ok;
}

Status RecordSender::land(const Upload& upload) {
  for (std::size_t i = 0; i < std::min(upload.outcomes.size(), upload.lines.size()); ++i) {
    const ChangeOutcome& outcome = upload.outcomes[i];
    if (upload.lines[i] == 0 && outcome.verdict == ChangeOutcome::Verdict::rejected)
      return error(outcome.code, "the records that it lacks are not deleted: {}", outcome.reason);
  }
  report_.add(upload.lines, upload.outcomes);
  return ok;
}

}  // namespace dendro
