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

BackgroundJob Transfer::job() {
  return {"transfer", [this] { return run_round(); }, every(shard_.timing.poll)};
}

// Tries each pending move once.
Task<Status> Transfer::run_round() {
  auto topology = shard_.topology();
  if (const auto& change = topology->document().change; !change || change->stage != ChangeStage::copying) {
    progress_.waiting_for.clear();
    co_return ok;
  }
  if (progress_.fence != topology->fence()) {
    pending_ = topology->moves();
    std::erase_if(pending_, [&](const Move& move) { return !contains(move.after, shard_.self()); });
    progress_ = {.fence = topology->fence(), .total = static_cast<std::uint32_t>(pending_.size())};
  }
  Status outcome = ok;
  const std::vector<Move> moves = std::exchange(pending_, {});
  for (const Move& move : moves) {
    // The document is read anew, as an operator may have given up on a node that this was waiting for.
    topology = shard_.topology();
    if (topology->fence() != progress_.fence) break;
    const Status copied = co_await copy(*topology, move);
    if (copied) {
      ++progress_.done;
      continue;
    }
    pending_.push_back(move);
    outcome = copied;
    if (copied.error().code != Errc::stale_epoch) progress_.waiting_for = copied.error().message;
  }
  if (pending_.empty()) progress_.waiting_for.clear();
  co_return outcome;
}

Task<Status> Transfer::copy(const Topology& topology, const Move& move) {
  const ListRequest listing{.arcs = {Arc::of_partition(move.partition, topology.finer_partitions())},
                            .n_val = move.n_val_before,
                            .target_n_val = move.n_val_after};
  std::size_t heard = 0;
  Status failure = ok;
  for (std::size_t i = 0; i < move.before.size(); ++i) {
    // The first source sends nearly all the bytes, so each partition begins with another.
    const NodeId source = move.before[(i + move.partition) % move.before.size()];
    const bool given_up = topology.document().given_up(source);
    // One that was given up for being slow is not waited for either.
    if (given_up ? !shard_.peers.well(source) : !shard_.peers.working(source)) {
      if (!given_up) failure = shard_.peers.absence(source);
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
