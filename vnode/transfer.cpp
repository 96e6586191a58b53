#include "vnode/transfer.h"

#include <algorithm>

#include "base/counters.h"
#include "vnode/pull.h"

namespace dendro {

std::size_t old_replicas_needed(const Document& document, const Move& move) {
  const auto left =
      std::count_if(move.before.begin(), move.before.end(), [&](NodeId node) { return !document.given_up(node); });
  return std::min(majority_of(move.before.size()), static_cast<std::size_t>(left));
}

Task<> Transfer::run() {
  for (;;) {
    const auto topology = shard_.topology();
    const auto& change = topology->document().change;
    if (change && change->stage == ChangeStage::copying && progress_.fence != topology->fence()) {
      co_await follow(topology);
    }
    co_await sleep(shard_.loop, shard_.timing.poll);
  }
}

Task<> Transfer::follow(std::shared_ptr<const Topology> topology) {
  std::vector<Move> pending = topology->moves();
  std::erase_if(pending, [&](const Move& move) { return !contains(move.after, shard_.self()); });
  progress_ = {topology->fence(), static_cast<std::uint32_t>(pending.size()), 0, 0, {}};
  while (!pending.empty()) {
    std::vector<Move> failed;
    for (const Move& move : pending) {
      // The document is read anew, as an operator may have given up on a node that this was waiting for.
      topology = shard_.topology();
      if (topology->fence() != progress_.fence) break;
      const Status copied = co_await copy(*topology, move);
      if (copied) {
        ++progress_.done;
      } else {
        failed.push_back(move);
        if (copied.error().code != Errc::stale_epoch) progress_.waiting_for = copied.error().message;
      }
    }
    pending = std::move(failed);
    if (!pending.empty()) co_await sleep(shard_.loop, shard_.timing.poll);
  }
  progress_.waiting_for.clear();
}

Task<Status> Transfer::copy(const Topology& topology, const Move& move) {
  const ListRequest listing{
      {Arc::of_partition(move.partition, topology.finer_partitions())}, move.n_val_before, move.n_val_after, {}};
  std::size_t heard = 0;
  Status failure = ok;
  for (std::size_t i = 0; i < move.before.size(); ++i) {
    const NodeId source = move.before[(i + move.partition) % move.before.size()];  // The first does the most work.
    if (!shard_.peers.up(source)) {
      if (!topology.document().given_up(source))
        failure = error(Errc::unavailable, "{} is down", shard_.peers.name(source));
      continue;
    }
    // Every old replica that is up is heard, as a write with w=1 may be on any one of them.
    if (source != shard_.self()) {
      const std::uint64_t before = progress_.bytes;
      const Status copied = co_await catch_up_on_arcs(shard_, source, listing, topology.fence(), progress_.bytes);
      counters::transferred_bytes.add(progress_.bytes - before);
      CO_TRY(copied);
    }
    ++heard;
  }
  co_return heard >= old_replicas_needed(topology.document(), move) ? Status(ok) : failure;
}

}  // namespace dendro
