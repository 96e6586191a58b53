#include "coordinator/cluster/consensus.h"

#include "ring/placement/changes.h"
#include "storage/store/meta.h"

namespace dendro {

Task<Result<VoteReply>> Acceptor::vote(std::uint64_t epoch, Ballot ballot, const Document* proposed) {
  if (epoch != shard_.view.epoch() + 1) co_return error(Errc::stale_epoch, "the cluster is changing");
  if (shard_.view.rebuilding) co_return error(Errc::unavailable, "{} is rebuilding", shard_.peers.name(shard_.self()));
  Vote next = vote_.epoch == epoch ? vote_ : Vote{.epoch = epoch};
  // A ballot is promised only once, so a proposer that restarts cannot offer two documents under it.
  const bool granted = proposed != nullptr ? ballot >= next.promised : ballot > next.promised;
  if (granted) {
    next.promised = ballot;
    if (proposed != nullptr) {
      next.accepted = ballot;
      next.document = *proposed;
    }
    const auto save = [&] { return save_meta(shard_.store.engine(), vote_row, encode(next)); };
    CO_TRY(co_await offload(shard_.loop, shard_.workers, Pool::write, save));
    vote_ = next;
  }
  if (proposed != nullptr || !granted) next.document.reset();
  co_return VoteReply{granted, std::move(next)};
}

template <class Request>
Task<Result<Vote>> Proposer::canvass(const Document& current, const Request& request) {
  const std::vector<NodeId> voters = voters_of(current);
  const std::string body = encode_message(request);
  Fanout<Request> fanout(shard_);
  for (const NodeId voter : voters) fanout.send_encoded(voter, body);
  Vote highest;
  std::size_t granted = 0;
  std::string failures;
  while (granted < majority_of(voters.size())) {
    if (fanout.outstanding() == 0) {
      co_return error(Errc::unavailable, "a change needs {} of the cluster's {} voting nodes{}",
                      majority_of(voters.size()), voters.size(), failures);
    }
    auto arrival = co_await fanout.next();
    if (!arrival.reply && arrival.reply.error().code == Errc::stale_epoch) co_return arrival.reply.error();
    if (!arrival.reply) {
      failures += "; " + arrival.reply.error().message;
      continue;
    }
    Vote& vote = arrival.reply->vote;
    round_ = std::max(round_, vote.promised.first);
    if (!arrival.reply->granted) co_return error(Errc::stale_epoch, "another change to the cluster is under way");
    ++granted;
    if (vote.accepted > highest.accepted) highest = std::move(vote);
  }
  co_return highest;
}

Task<Result<std::optional<Document>>> Proposer::run_ballot(const DocumentEdit& edit, bool& offered) {
  const auto topology = shard_.topology();
  const Document& current = topology->document();
  const PrepareRequest prepare{current.epoch + 1, {++round_, shard_.self()}};
  CO_TRY_ASSIGN(Vote earlier, co_await canvass(current, prepare));

  const bool own = !earlier.document;
  AcceptRequest accept{prepare.ballot, earlier.document.value_or(current)};
  if (own) {
    accept.document.epoch = prepare.epoch;
    CO_TRY(edit(accept.document));
    CO_TRY(check_document(accept.document));
    CO_TRY(require_level(accept.document, level_needed(accept.document), "this change"));
    Document unchanged = current;
    unchanged.epoch = prepare.epoch;
    // A majority has accepted nothing for the next epoch, so `current` is the latest, and there is nothing to agree on.
    if (accept.document == unchanged) co_return std::optional(current);
    offered = true;
  }
  CO_TRY(co_await canvass(current, accept));
  CO_TRY(co_await keeper_.adopt(accept.document));
  co_await keeper_.announce(current.members);
  co_return own ? std::optional(std::move(accept.document)) : std::nullopt;
}

Task<Result<Document>> Proposer::propose_in_turn(DocumentEdit edit) {
  const Duration deadline = shard_.loop.now() + shard_.timing.request;
  bool offered = false;
  for (;;) {
    auto agreed = co_await run_ballot(edit, offered);
    if (agreed && *agreed) co_return std::move(**agreed);
    Error failure =
        agreed ? error(Errc::stale_epoch, "other changes to the cluster keep coming first") : agreed.error();
    if (failure.code != Errc::stale_epoch || shard_.loop.now() >= deadline) {
      if (failure.code == Errc::stale_epoch) failure.code = Errc::unavailable;
      if (failure.code == Errc::unavailable && offered) failure.code = Errc::unknown;
      co_return failure;
    }
    // A random pause lets one of two competing proposers finish.
    co_await sleep(shard_.loop, shard_.timing.poll * static_cast<int>(1 + shard_.loop.random() % 100) / 100);
  }
}

}  // namespace dendro
