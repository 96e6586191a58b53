#pragma once

#include <functional>
#include <map>
#include <set>

#include "coordinator/cluster/messages.h"
#include "vnode/shard.h"

namespace dendro {

// Holds the latest agreed document that this node knows of, and spreads it. Used from the first loop.
class Keeper {
 public:
  // `retire` runs if the node learns that it must not serve any more.
  Keeper(Shard& shard, std::function<void(Error)> retire)
      : shard_(shard), retire_(std::move(retire)), turnstile_(shard.loop) {}

  // Stores and publishes an agreed document, unless the node has a later one.
  Task<Status> adopt(Document document) { return turnstile_.run(adopt_in_turn(std::move(document))); }
  // Starts an exchange with a member, after which both have the later of their two documents.
  void exchange_with(NodeId member);
  // Returns once every node in `members` that is up has this node's document.
  Task<> announce(std::vector<Member> members);
  Task<Result<ExchangeRequest::Reply>> on_exchange(const ExchangeRequest& request, const RequestHeader& header);

  using Reports = std::map<NodeId, ReportRequest::Reply>;
  // Of the members that answer.
  Task<Reports> gather_reports();

 private:
  Task<Status> adopt_in_turn(Document document);
  Task<> exchange(NodeId member);

  Shard& shard_;
  std::function<void(Error)> retire_;
  Turnstile turnstile_;
  std::set<NodeId> exchanging_;
};

}  // namespace dendro
