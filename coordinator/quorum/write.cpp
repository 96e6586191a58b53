#include "coordinator/quorum/write.h"

#include "base/bounded.h"
#include "base/counters.h"
#include "coordinator/quorum/round.h"
#include "vnode/key_pulls.h"

namespace dendro {
namespace {

// A write this large also waits for the replicas beyond its quorum, or a bulk load would leave the slowest behind.
// It waits only a few times as long as the quorum took, so that a sick one cannot hold the load up.
constexpr std::size_t bulk_bytes = 64 * limits::kib;
constexpr int patience_per_quorum = 4;

Access access_of(const Write& write) { return write.frees_space ? Access::erase : Access::write; }

Task<Result<std::vector<std::string>>> replicate_once(Shard& shard, const ChangeList& changes, const Write& write,
                                                      Attempts& attempts, const Ordered* ordered) {
  CO_TRY_ASSIGN(QuorumPlan plan, co_await plan_quorum(shard, changes.bucket(), changes.points(), write.quorums,
                                                      access_of(write), attempts));
  // The reaper counts on this: no copy is sent once its request has run out of time.
  if (attempts.expired()) co_return error(Errc::unavailable, "request timed out");
  Round<ApplyRequest> round(shard, std::move(plan));
  if (ordered != nullptr && ordered->synced && ordered->fence == round.plan().topology->fence())
    round.count(ordered->replica);

  // Targets in a row that get the same keys get the same bytes, which are encoded once.
  std::string body;
  const Items<std::uint32_t>* encoded_keys = nullptr;
  std::size_t largest = 0;
  const Duration sent = shard.loop.now();
  round.send([&](const QuorumPlan::Target& target) -> const std::string& {
    if (encoded_keys != nullptr && *encoded_keys == target.keys) return body;
    std::string some;
    body = encode_message(ApplyRequest{changes.select(target.keys, some), write.frees_space});
    encoded_keys = &target.keys;
    largest = std::max(largest, body.size());
    return body;
  });
  body = {};

  std::vector<std::string> remarks;
  while (round.outstanding() && !round.met()) {
    auto arrival = co_await round.next();
    if (arrival.reply || arrival.reply.error().code == Errc::unknown) attempts.mark_written();
    if (round.record(arrival) != nullptr) std::ranges::move(*arrival.reply, std::back_inserter(remarks));
  }
  if (!round.met()) {
    if (round.failure().code != Errc::stale_epoch) counters::write_quorum_failures.add();
    co_return round.failure();
  }
  if (largest >= bulk_bytes && round.outstanding())
    co_await round.linger(shard.timing.slow + patience_per_quorum * (shard.loop.now() - sent));
  if (std::erase(remarks, other_kind_remark) > 0 && !write.frees_space) co_return holds_other_kind();
  co_return remarks;
}

// `ordered` is null, or names a replica that has the one copy already.
Task<Result<std::vector<std::string>>> replicate_with_retries(Shard& shard, const ChangeList& changes,
                                                              const Write& write, Attempts& attempts,
                                                              const Ordered* ordered) {
  for (;;) {
    auto remarks = co_await replicate_once(shard, changes, write, attempts, ordered);
    if (remarks) co_return remarks;
    const bool again = co_await attempts.again(remarks.error());
    if (!again) co_return attempts.verdict(remarks.error());
  }
}

// In the order in which they are asked.
Replicas orderers(Shard& shard, const Key& key, const QuorumPlan& plan, bool contested) {
  const Replicas& planned = plan.need_of(0).nodes;
  if (!contested || !shard.peers.passes_over_any()) return planned;
  const Placement& ring = plan.topology->reading();
  Replicas nodes;
  for (std::size_t rank = 0; const NodeId node : ring.preference(key.point())) {
    const bool primary = rank++ < ring.n_val(key.prefix());
    if (shard.peers.working(node) && (primary || contains(planned, node))) nodes.push_back(node);
  }
  return nodes.empty() ? planned : nodes;
}

Task<Result<OrderedCopies>> ask_to_order(Shard& shard, NodeId replica, const ChangeList& changes, const Write& write,
                                         std::uint64_t fence) {
  const OrderRequest request{changes.bytes(), write.frees_space};
  auto reply = co_await call(shard, replica, request, fence);
  if (reply && reply->copies.size() != changes.size()) co_return error(Errc::unknown, "a node ordered other keys");
  co_return reply;
}

Task<Result<Ordered>> order_on(Shard& shard, NodeId replica, const UpdateRequest& request, const Write& write,
                               std::uint64_t fence, bool hasty) {
  Ordered ordered{.replica = replica, .fence = fence};
  if (!hasty) {
    CO_TRY_ASSIGN(ordered.copy, co_await call(shard, replica, request, fence));
    co_return ordered;
  }
  const ChangeList changes(request.key, request.change);
  CO_TRY_ASSIGN(OrderedCopies reply, co_await ask_to_order(shard, replica, changes, write, fence));
  ordered.copy = std::move(reply.copies.front());
  ordered.synced = reply.synced;
  co_return ordered;
}

// What became of the first try, if that was made for many keys at once.
struct FailedOrder {
  NodeId replica{};
  Error failure;
};

// Steps 1 to 4 of order_and_replicate(). `first` may be null.
Task<Result<Ordered>> order(Shard& shard, const Key& key, const Write& write, const OrderedChange& change,
                            Attempts& attempts, const FailedOrder* first = nullptr) {
  const std::uint64_t point = key.point();
  std::vector<NodeId> failed;
  if (first != nullptr && is_node_failure(first->failure)) failed.push_back(first->replica);
  bool repeated = first != nullptr && first->failure.code == Errc::unknown;
  if (repeated) attempts.mark_written();
  for (Error failure = first != nullptr ? first->failure : Error();;) {
    auto plan =
        co_await plan_quorum(shard, key.prefix(), std::span(&point, 1), write.quorums, access_of(write), attempts);
    if (!plan) co_return attempts.verdict(plan.error());
    const Replicas replicas = orderers(shard, key, *plan, change.contested);
    const auto untried = std::find_if(replicas.begin(), replicas.end(),
                                      [&](NodeId node) { return std::ranges::count(failed, node) == 0; });
    if (untried == replicas.end()) co_return attempts.verdict(failure);

    const std::uint64_t fence = plan->topology->fence();
    const std::string encoded = change.encode(repeated);
    const UpdateRequest request{.key = key, .change = encoded, .urgent = write.frees_space};
    const bool hasty = change.hasty && plan->targets.size() > 1 && plan->topology->document().level >= 2;
    auto ordered = co_await order_on(shard, *untried, request, write, fence, hasty);
    if (ordered) {
      attempts.mark_written();
      co_return ordered;
    }
    failure = ordered.error();
    if (failure.code == Errc::unknown) {
      attempts.mark_written();
      if (repeated || !change.repeatable) co_return attempts.verdict(failure);
      repeated = true;
    }
    // A replica that cannot learn the new ring is passed over too, and tried again after the others.
    const bool stuck = attempts.dragging() && untried + 1 != replicas.end();
    if (is_node_failure(failure) || stuck) {
      failed.push_back(*untried);
    } else if (attempts.dragging()) {
      failed.clear();
    }
    const bool again = co_await attempts.again(failure);
    if (!again) co_return attempts.verdict(failure);
  }
}

// Step 5.
Task<Result<Ordered>> replicate_ordered(Shard& shard, const Key& key, const Write& write, bool needs_base,
                                        Attempts& attempts, Ordered ordered) {
  const ChangeList changes(key, ordered.copy);
  auto remarks = co_await replicate_with_retries(shard, changes, write, attempts, &ordered);
  if (!remarks && needs_base && !attempts.expired()) {
    co_await spread_from(shard, key, ordered.replica);
    remarks = co_await replicate_with_retries(shard, changes, write, attempts, &ordered);
  }
  CO_TRY_ASSIGN(ordered.remarks, std::move(remarks));
  co_return ordered;
}

// Takes the keys that one replica orders through each step together. Those that a step does not settle go on alone.
class JointWrite {
 public:
  JointWrite(Shard& shard, std::span<const Key> keys, const Write& write, std::span<const OrderedChange> changes,
             const Attempts& attempts)
      : shard_(shard), keys_(keys), write_(write), changes_(changes), attempts_(attempts) {}

  Task<std::vector<Result<Ordered>>> run() {
    outcomes_.assign(keys_.size(), Ordered());
    const Items<std::uint64_t> points = points_of(keys_);
    const auto plan = co_await plan_quorum(shard_, keys_.front().prefix(), {points.data(), points.size()},
                                           write_.quorums, access_of(write_), attempts_);
    const bool is_joint = plan && plan->topology->document().level >= 2;
    std::map<NodeId, Indexes> groups;
    for (std::size_t i = 0; i < keys_.size(); ++i)
      groups[is_joint ? plan->need_of(i).nodes.front() : NodeId{}].push_back(i);
    const auto write_group = [&](const auto& group) {
      return is_joint ? write_together(group.first, group.second, plan->topology->fence())
                      : finish_alone(group.second, nullptr);
    };
    static_cast<void>(co_await run_bounded(shard_.scope, groups, groups.size(), write_group));
    co_return std::move(outcomes_);
  }

 private:
  using Indexes = std::vector<std::size_t>;
  static constexpr std::size_t alone_at_once = 128;

  Task<Status> write_together(NodeId replica, const Indexes& group, std::uint64_t fence) {
    ChangeList changes{std::string(keys_.front().prefix())};
    for (const std::size_t i : group) changes.add(keys_[i], changes_[i].encode(false));
    auto reply = co_await ask_to_order(shard_, replica, changes, write_, fence);
    if (!reply) {
      const FailedOrder first{replica, reply.error()};
      co_return co_await finish_alone(group, &first);
    }
    const Ordered by{.replica = replica, .fence = fence, .synced = reply->synced};
    ChangeList copies(changes.bucket());
    Indexes unmade;
    for (auto copy = reply->copies.begin(); const std::size_t i : group) {
      if (copy->empty()) unmade.push_back(i);
      if (!copy->empty()) copies.add(keys_[i], *copy);
      outcomes_[i] = by;
      outcomes_[i]->copy = std::move(*copy++);
    }
    if (copies.size() == 0) co_return co_await finish_alone(group, nullptr);
    Attempts attempts = attempts_.for_another_key();
    const auto remarks = co_await replicate_with_retries(shard_, copies, write_, attempts, &by);
    // Neither a remark nor a failure says which key it is about.
    const Indexes& unsettled = remarks && remarks->empty() ? unmade : group;
    co_return co_await finish_alone(unsettled, nullptr);
  }

  Task<Status> finish_alone(const Indexes& group, const FailedOrder* first) {
    const auto finish = [this, first](std::size_t index) { return finish_one(index, first); };
    co_return co_await run_bounded(shard_.scope, group, alone_at_once, finish);
  }

  Task<Status> finish_one(std::size_t index, const FailedOrder* first) {
    Result<Ordered>& outcome = outcomes_[index];
    Attempts attempts = attempts_.for_another_key();
    if (outcome->copy.empty()) outcome = co_await order(shard_, keys_[index], write_, changes_[index], attempts, first);
    if (!outcome) co_return ok;
    attempts.mark_written();
    outcome = co_await replicate_ordered(shard_, keys_[index], write_, false, attempts, std::move(*outcome));
    co_return ok;
  }

  Shard& shard_;
  std::span<const Key> keys_;
  const Write& write_;
  std::span<const OrderedChange> changes_;
  const Attempts& attempts_;
  std::vector<Result<Ordered>> outcomes_;  // Without a copy until it is ordered.
};

}  // namespace

Task<Result<std::vector<std::string>>> replicate(Shard& shard, const ChangeList& changes, const Write& write,
                                                 Attempts& attempts) {
  return replicate_with_retries(shard, changes, write, attempts, nullptr);
}

Task<Status> write_back(Shard& shard, const Key& key, std::string_view copy, const Write& write) {
  const ChangeList changes(key, copy);
  Attempts attempts(shard);
  CO_TRY(co_await replicate(shard, changes, write, attempts));
  co_return ok;
}

Task<Result<Ordered>> order_and_replicate(Shard& shard, const Key& key, const Write& write, OrderedChange change,
                                          Attempts& attempts) {
  CO_TRY_ASSIGN(Ordered ordered, co_await order(shard, key, write, change, attempts));
  if (change.copy_in) {
    auto copy = change.copy_in(ordered.copy);
    if (!copy) co_return attempts.verdict(copy.error());
    ordered.copy = std::move(*copy);
    if (ordered.copy.empty()) co_return ordered;
  }
  co_return co_await replicate_ordered(shard, key, write, change.needs_base, attempts, std::move(ordered));
}

Task<std::vector<Result<Ordered>>> order_and_replicate_all(Shard& shard, std::span<const Key> keys, const Write& write,
                                                           std::span<const OrderedChange> changes,
                                                           const Attempts& attempts) {
  JointWrite joint(shard, keys, write, changes, attempts);
  co_return co_await joint.run();
}

}  // namespace dendro
