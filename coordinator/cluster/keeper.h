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
  Keeper(Shard& shard, std::function<void(Error)> retire) : shard_(shard), retire_(std::move(retire)) {}

  // Publishes an agreed document at once, unless the node has a later one, and then waits as await_stored() does.
  Task<Status> adopt(Document document);
  // Returns once the document that is published is stored too. It fails instead if the disk does, or has stalled while
  // other nodes can do without this one. The node goes on trying to store it.
  Task<Status> await_stored();
  // Starts an exchange with a member, after which both have the later of their two documents.
  void exchange_with(NodeId member);
  bool exchanging() const { return !exchanging_.empty(); }
  // Returns once every node in `members` that is up has this node's document.
  Task<> announce(std::vector<Member> members);
  Task<Result<ExchangeRequest::Reply>> on_exchange(const ExchangeRequest& request, const RequestHeader& header);

  using Reports = std::map<NodeId, ReportRequest::Reply>;
  // Of the members that answer.
  Task<Reports> gather_reports();

 private:
  bool holds_notice();
  Task<> store_until_done();
  Task<Status> store(const Document& document);
  Task<> exchange(NodeId member);

  Shard& shard_;
  std::function<void(Error)> retire_;
  bool storing_ = false;
  bool buckets_changed_ = false;  // Since values were last moved to the disk.
  std::optional<Error> failure_;  // Of the last try to store.
  std::vector<Signal::Sender> waiting_;
  std::set<NodeId> exchanging_;
};

}  // namespace dendro
