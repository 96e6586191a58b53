#include "coordinator/cluster/consensus.h"

#include "ring/placement/changes.h"
#include "storage/store/meta.h"

namespace dendro {

Task<Result<VoteReply>> Acceptor::vote(std::uint64_t epoch, Ballot ballot, bool unanimous, const Document* proposed) {
  if (epoch == shard_.view.epoch() + 1) CO_TRY(co_await keeper_.await_stored());
  if (epoch != shard_.view.epoch() + 1) co_return error(Errc::stale_epoch, "the cluster is changing");
  if (shard_.view.rebuilding && !unanimous)
    co_return error(Errc::unavailable, "{} is rebuilding", shard_.peers.name(shard_.self()));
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
  const std::size_t needed = request.unanimous ? voters.size() : majority_of(voters.size());
  std::vector<NodeId> sick;  // They are asked only if the others cannot be enough.
  for (const NodeId voter : voters)
    shard_.peers.passed_over(voter) ? sick.push_back(voter) : fanout.send_encoded(voter, body);

  Vote highest;
  std::size_t granted = 0;
  std::string failures;
  while (granted < needed) {
    if (granted + fanout.outstanding() < needed) {
      for (const NodeId voter : std::exchange(sick, {})) fanout.send_encoded(voter, body);
    }
    if (fanout.outstanding() == 0) {
      co_return error(Errc::unavailable, "a change needs {} of the cluster's {} voting nodes{}", needed, voters.size(),
                      failures);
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

Task<Result<std::optional<Document>>> Proposer::run_ballot(const DocumentEdit& edit, bool unanimous, bool& offered) {
  const auto topology = shard_.topology();
  const Document& current = topology->document();
  const PrepareRequest prepare{current.epoch + 1, {++round_, shard_.self()}, unanimous};
  CO_TRY_ASSIGN(Vote earlier, co_await canvass(current, prepare));

  const bool own = !earlier.document;
  AcceptRequest accept{prepare.ballot, earlier.document.value_or(current), unanimous};
  if (own) {
    accept.document.epoch = prepare.epoch;
    CO_TRY(edit(accept.document));
    CO_TRY(check_document(accept.document));
    CO_TRY(require_level(accept.document, level_needed(accept.document), "this change"));
    Document unchanged = current;
    unchanged.epoch = prepare.epoch;
    // A majority has accepted nothing for the next epoch, so `current` is the latest, and there is nothing to agree on.
    if (accept.document == unchanged && !unanimous) co_return std::optional(current);
    offered = true;
  }
  CO_TRY(co_await canvass(current, accept));
  const Status stored = co_await keeper_.adopt(accept.document);
  co_await keeper_.announce(current.members);
  // A sick node leaves the storing to the others.
  if (!stored && !shard_.peers.passed_over(shard_.self())) co_return Error{Errc::unknown, stored.error().message};
  co_return own ? std::optional(std::move(accept.document)) : std::nullopt;
}

// Voters at the first level could not read such a ballot.
Task<Status> Proposer::outlive_lost_votes() {
  if (shard_.topology()->document().level < 2) co_return ok;
  DocumentEdit nothing = [](Document& /*document*/) { return Status(ok); };
  CO_TRY(co_await turnstile_.run(propose_in_turn(std::move(nothing), true)));
  co_return ok;
}

Task<Result<Document>> Proposer::propose_in_turn(DocumentEdit edit, bool unanimous) {
  const Duration deadline = shard_.loop.now() + shard_.timing.request;
  bool offered = false;
  for (;;) {
    auto agreed = co_await run_ballot(edit, unanimous, offered);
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
