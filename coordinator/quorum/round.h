#pragma once

#include <algorithm>

#include "coordinator/quorum/quorum_plan.h"

namespace dendro {

// One message to each node of a plan, and the tally of their replies.
template <class Message>
class Round {
 public:
  using Arrival = typename Fanout<Message>::Arrival;

  Round(Shard& shard, QuorumPlan plan) : plan_(std::move(plan)), fanout_(shard, plan_.topology->fence()) {}

  const QuorumPlan& plan() const { return plan_; }
  // Counts a node that needs no message. Call it before send().
  void count(NodeId node) { succeeded_.push_back(node); }

  // `encoded` gives the message for a QuorumPlan::Target.
  template <class Encoded>
  void send(Encoded encoded) {
    for (const QuorumPlan::Target& target : plan_.targets) {
      if (!heard(target.node)) fanout_.send_encoded(target.node, encoded(target));
    }
  }

  bool outstanding() const { return fanout_.outstanding() > 0; }
  // Returns once all have answered, or after `patience`. Call it last.
  Task<> linger(Duration patience) {
    fanout_.ring_after(patience);
    while (fanout_.outstanding() > 1) {
      const Arrival arrival = co_await fanout_.next();
      if (arrival.from == NodeId{}) co_return;
    }
  }
  auto next() { return fanout_.next(); }
  // Returns the keys that the reply is about, or null if the node failed.
  const Items<std::uint32_t>* record(const Arrival& arrival) {
    if (!arrival.reply) {
      if (!failure_ || arrival.reply.error().code == Errc::stale_epoch) failure_ = arrival.reply.error();
      return nullptr;
    }
    count(arrival.from);
    const auto sent_to = [&](const QuorumPlan::Target& target) { return target.node == arrival.from; };
    return &std::find_if(plan_.targets.begin(), plan_.targets.end(), sent_to)->keys;
  }

  bool heard(NodeId node) const { return std::find(succeeded_.begin(), succeeded_.end(), node) != succeeded_.end(); }
  bool met() const {
    return std::all_of(plan_.needs.begin(), plan_.needs.end(), [&](const Need& need) {
      const auto count = std::count_if(need.nodes.begin(), need.nodes.end(), [&](NodeId node) { return heard(node); });
      return static_cast<std::size_t>(count) >= need.count;
    });
  }
  // Requires that some node has failed. A changed ring is told first, as it is worth another attempt.
  const Error& failure() const {
    INVARIANT(failure_);
    return *failure_;
  }

 private:
  QuorumPlan plan_;
  Fanout<Message> fanout_;
  boost::container::small_vector<NodeId, 4> succeeded_;
  std::optional<Error> failure_;
};

}  // namespace dendro
