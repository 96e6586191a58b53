#include "tools/tables/record_sender.h"

#include <algorithm>

namespace dendro {

Status RecordSender::send(RecordBatch batch) {
  Flight flight{{}, std::move(batch.lines), {}};
  bool repeatable = true;
  for (const RecordChange& change : batch.changes) {
    flight.ids.push_back(hash64(change.id));
    repeatable = repeatable && std::ranges::all_of(change.edits, [](const FieldEdit& edit) {
                   return edit.verb == FieldEdit::Verb::assign;
                 });
  }
  std::ranges::sort(flight.ids);
  const auto overlaps = [&](const Flight& other) {
    return std::ranges::any_of(flight.ids, [&](std::uint64_t id) { return std::ranges::binary_search(other.ids, id); });
  };
  while (flights_.size() == clients_.size() || std::ranges::any_of(flights_, overlaps)) TRY(land_oldest());

  PackedRecords packed = packing_;
  packed.changes = std::move(batch.changes);
  Client& client = clients_[sent_++ % clients_.size()];
  flight.outcomes = std::async(
      std::launch::async,
      [this, &client, repeatable, packed = std::move(packed)]() -> Result<std::vector<ChangeOutcome>> {
        const std::string body = encode(packed);
        TRY_ASSIGN(
            const std::string reply,
            client.fetch({"POST", target_, {{"Content-Type", std::string(packed_records_type)}}, body, repeatable}));
        return decode<std::vector<ChangeOutcome>>(reply, "answer to a write");
      });
  flights_.push_back(std::move(flight));
  return ok;
}

Status RecordSender::land_oldest() {
  Flight flight = std::move(flights_.front());
  flights_.pop_front();
  TRY_ASSIGN(const std::vector<ChangeOutcome> outcomes, flight.outcomes.get());
  for (std::size_t i = 0; i < std::min(outcomes.size(), flight.lines.size()); ++i) {
    if (flight.lines[i] == 0 && outcomes[i].verdict == ChangeOutcome::Verdict::rejected)
      return error(outcomes[i].code, "the records that it lacks are not deleted: {}", outcomes[i].reason);
  }
  report_.add(flight.lines, outcomes);
  return ok;
}

Status RecordSender::drain() {
  while (!flights_.empty()) TRY(land_oldest());
  return ok;
}

}  // namespace dendro
