#include "coordinator/quorum/write.h"

#include "base/counters.h"
#include "coordinator/quorum/round.h"

namespace dendro {
namespace {

// A write this large also waits for the replicas beyond its quorum, or a bulk load would leave the slowest behind.
constexpr std::size_t bulk_bytes = 64 * limits::kib;

Task<Result<std::vector<std::string>>> replicate_once(Shard& shard, const ChangeList& changes, const Write& write,
                                                      Attempts& attempts, const Ordered* ordered) {
  CO_TRY_ASSIGN(QuorumPlan nodes,
                co_await plan_quorum(shard, changes.bucket(), changes.points(), write.quorums, Access::write));
  if (attempts.expired()) co_return error(Errc::unavailable, "request timed out");
  Round<ApplyRequest> round(shard, std::move(nodes));
  if (ordered != nullptr && ordered->fence == round.plan().topology->fence()) round.count(ordered->replica);

  std::string body;
  const Items<std::uint32_t>* encoded_keys = nullptr;
  std::size_t largest = 0;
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
  while (round.outstanding() && (!round.met() || largest >= bulk_bytes)) {
    auto arrival = co_await round.next();
    if (arrival.reply || arrival.reply.error().code == Errc::unknown) attempts.mark_written();
    if (round.record(arrival) != nullptr) std::ranges::move(*arrival.reply, std::back_inserter(remarks));
  }
  if (!round.met()) {
    if (round.failure().code != Errc::stale_epoch) counters::write_quorum_failures.add();
    co_return round.failure();
  }
  if (std::erase(remarks, other_kind_remark) > 0 && !write.frees_space) co_return holds_other_kind();
  co_return remarks;
}

}  // namespace

Task<Result<Ordered>> order(Shard& shard, const Key& key, const Write& write,
                            const std::function<std::string(bool repeated)>& change, Attempts& attempts) {
  const std::uint64_t point = key.point();
  std::vector<NodeId> failed;
  bool repeated = false;
  for (Error failure;;) {
    auto nodes = co_await plan_quorum(shard, key.prefix(), std::span(&point, 1), write.quorums, Access::write);
    if (!nodes) co_return attempts.verdict(nodes.error());
    const Replicas& replicas = nodes->need_of(0).nodes;
    const auto untried = std::find_if(replicas.begin(), replicas.end(),
                                      [&](NodeId node) { return std::ranges::count(failed, node) == 0; });
    if (untried == replicas.end()) co_return attempts.verdict(failure);

    const std::string encoded = change(repeated);
    const UpdateRequest request{key, encoded, write.frees_space};
    auto copy = co_await call(shard, *untried, request, nodes->topology->fence());
    // A repeated write has one dot wherever it is ordered, so only one replica may ever order it.
    if (!copy && copy.error().code == Errc::unknown && (repeated || !write.repeatable)) {
      attempts.mark_written();
      co_return attempts.verdict(copy.error());
    }
    if (copy || copy.error().code == Errc::unknown) {
      attempts.mark_written();
      repeated = true;
    }
    if (copy) co_return Ordered{std::move(*copy), *untried, nodes->topology->fence()};
    failure = copy.error();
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

Task<Result<std::vector<std::string>>> replicate(Shard& shard, const ChangeList& changes, const Write& write,
                                                 Attempts& attempts, const Ordered* ordered) {
  for (;;) {
    auto remarks = co_await replicate_once(shard, changes, write, attempts, ordered);
    if (remarks) co_return remarks;
    const bool again = co_await attempts.again(remarks.error());
    if (!again) co_return attempts.verdict(remarks.error());
  }
}

}  // namespace dendro
