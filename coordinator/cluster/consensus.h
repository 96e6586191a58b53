// Agreement on each next document: one instance of single-decree Paxos per epoch, among the voters that the previous
// document names ("Paxos Made Simple", section 3, with a window of one). So any change of the voters is safe.
//   1. A proposer has a majority promise to accept no ballot below its own, and learns what they have accepted.
//   2. If any has accepted a document, that one may have been chosen. So the proposer offers the one with the highest
//      ballot in place of its own, and tries its edit again in the next epoch.
//   3. A document that a majority accepts is chosen. Every later ballot meets one of that majority in step 1, and so
//      offers the same document.
// A voter syncs each promise and acceptance before it answers. It votes only on the epoch after the one that it holds,
// and so forgets a vote only once it has stored the document that was chosen.
#pragma once

#include <functional>

#include "coordinator/cluster/keeper.h"

namespace dendro {

// A salvage may lose a vote, and two majorities may have only that voter in common. So until it is mended it takes part
// only in *unanimous* ballots, which hear of every vote that any other voter holds. It ends by having such a ballot
// choose a new document, after which no vote from before the salvage is about an epoch that is still open.
//
// Both classes are used from the first loop.
class Acceptor {
 public:
  Acceptor(Shard& shard, Keeper& keeper, Vote stored)
      : shard_(shard), keeper_(keeper), vote_(std::move(stored)), turnstile_(shard.loop) {}

  Task<Result<VoteReply>> prepare(const PrepareRequest& request) {
    return turnstile_.run(vote(request.epoch, request.ballot, request.unanimous, nullptr));
  }
  Task<Result<VoteReply>> accept(const AcceptRequest& request) {
    return turnstile_.run(vote(request.document.epoch, request.ballot, request.unanimous, &request.document));
  }

 private:
  Task<Result<VoteReply>> vote(std::uint64_t epoch, Ballot ballot, bool unanimous, const Document* proposed);

  Shard& shard_;
  Keeper& keeper_;
  Vote vote_;
  Turnstile turnstile_;
};

// Is given the latest document with its epoch counted up. It may run more than once, also on its own result.
using DocumentEdit = std::function<Status(Document&)>;

class Proposer {
 public:
  Proposer(Shard& shard, Keeper& keeper) : shard_(shard), keeper_(keeper), turnstile_(shard.loop) {}

  // Returns a document that has the edit, once every member that is up knows it.
  Task<Result<Document>> propose(DocumentEdit edit) { return turnstile_.run(propose_in_turn(std::move(edit), false)); }
  // For a salvaged node: has all voters agree on a next epoch that changes nothing.
  Task<Status> outlive_lost_votes();

 private:
  Task<Result<Document>> propose_in_turn(DocumentEdit edit, bool unanimous);
  // Empty if another proposal took this epoch.
  Task<Result<std::optional<Document>>> run_ballot(const DocumentEdit& edit, bool unanimous, bool& offered);
  // Returns the vote with the highest accepted ballot among the voters that grant the request.
  template <class Request>
  Task<Result<Vote>> canvass(const Document& current, const Request& request);

  Shard& shard_;
  Keeper& keeper_;
  Turnstile turnstile_;
  std::uint64_t round_ = 0;
};

}  // namespace dendro
