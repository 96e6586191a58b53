#include "coordinator/quorum/write.h"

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
  if (ordered != nullptr && ordered->fence == round.plan().topology->fence()) round.count(ordered->replica);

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

// Steps 1 to 4 of order_and_replicate().
Task<Result<Ordered>> order(Shard& shard, const Key& key, const Write& write, const OrderedChange& change,
                            Attempts& attempts) {
  const std::uint64_t point = key.point();
  std::vector<NodeId> failed;
  bool repeated = false;
  for (Error failure;;) {
    auto plan =
        co_await plan_quorum(shard, key.prefix(), std::span(&point, 1), write.quorums, access_of(write), attempts);
    if (!plan) co_return attempts.verdict(plan.error());
    const Replicas& replicas = plan->need_of(0).nodes;
    const auto untried = std::find_if(replicas.begin(), replicas.end(),
                                      [&](NodeId node) { return std::ranges::count(failed, node) == 0; });
    if (untried == replicas.end()) co_return attempts.verdict(failure);

    const std::uint64_t fence = plan->topology->fence();
    const std::string encoded = change.encode(repeated);
    const UpdateRequest request{.key = key, .change = encoded, .urgent = write.frees_space};
    auto copy = co_await call(shard, *untried, request, fence);
    if (copy) {
      attempts.mark_written();
      co_return Ordered{.copy = std::move(*copy), .replica = *untried, .fence = fence};
    }
    failure = copy.error();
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
  const ChangeList changes(key, ordered.copy);
  auto remarks = co_await replicate_with_retries(shard, changes, write, attempts, &ordered);
  if (!remarks && change.needs_base && !attempts.expired()) {
    co_await spread_from(shard, key, ordered.replica);
    remarks = co_await replicate_with_retries(shard, changes, write, attempts, &ordered);
  }
  CO_TRY_ASSIGN(ordered.remarks, std::move(remarks));
  co_return ordered;
}

}  // namespace dendro
