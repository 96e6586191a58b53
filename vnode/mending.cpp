#include "vnode/mending.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

// Between two passes the scrub rests this many times as long as the last one took.
constexpr int rest_per_pass = 20;

// Reads about a page from `next` on, and moves it. It is empty at the end.
Result<std::size_t> read_slice(Engine& engine, std::string& next) {
  std::size_t bytes = 0;
  const auto cursor = engine.cursor(Walk::once);
  for (cursor->seek(next); cursor->valid() && bytes < limits::page_bytes; cursor->next()) {
    bytes += cursor->key().size() + cursor->value().size();
  }
  TRY(cursor->status());
  next = cursor->valid() ? cursor->key() : "";
  return bytes;
}

Task<Status> catch_up_with_all(Shard& shard, const Topology& topology) {
  const Placement& ring = topology.reading();
  std::uint64_t bytes = 0;
  for (const std::uint8_t n_val : ring.n_vals()) {
    std::map<NodeId, std::vector<Arc>> shared = shared_arcs(ring, n_val, shard.self());
    std::erase_if(shared, [&](const auto& peer) { return topology.document().given_up(peer.first); });
    for (const auto& [peer, arcs] : shared) {
      if (!shard.peers.up(peer)) co_return error(Errc::unavailable, "{} is down", shard.peers.name(peer));
    }
    for (auto& [peer, arcs] : shared) {
      ListRequest listing{std::move(arcs), n_val, 0, {}};
      CO_TRY(co_await catch_up_on_arcs(shard, peer, std::move(listing), topology.fence(), bytes));
    }
  }
  co_return ok;
}

}  // namespace

bool has_other_owners(const Document& document, NodeId self) {
  return std::ranges::any_of(document.ring.owners,
                             [&](NodeId owner) { return owner != self && !document.given_up(owner); });
}

Task<> scrub(Shard& shard, std::function<void(Error)> restart) {
  Engine& engine = shard.store.engine();
  std::string next;
  Duration begun{};
  for (Duration due = shard.loop.now() + shard.timing.down_after;;) {
    if (const Status intact = engine.intact();
        !intact && has_other_owners(shard.topology()->document(), shard.self())) {
      co_return restart(error(Errc::corrupt, "{}", intact.error().message));
    }
    if (shard.loop.now() < due) {
      co_await sleep(shard.loop, std::min(due - shard.loop.now(), 5 * shard.timing.poll));
      continue;
    }
    if (next.empty()) begun = shard.loop.now();
    const auto bytes =
        co_await offload(shard.loop, shard.workers, Pool::bulk, [&] { return read_slice(engine, next); });
    if (!bytes) {
      log_warning("the scrub could not read on: {}", bytes.error().message);
      next.clear();
    }
    const Duration now = shard.loop.now();
    due = now + (next.empty() ? std::max(shard.timing.scrub, (now - begun) * rest_per_pass)
                              : time_to_move(*bytes, limits::scrub_bytes_per_second));
  }
}

Task<> rebuild(Shard& shard, std::string& waiting_for) {
  waiting_for = "it is getting back what a damaged disk lost";
  for (;;) {
    const auto topology = shard.topology();
    Status mended = co_await catch_up_with_all(shard, *topology);
    if (mended) mended = shard.view.check_fence(topology->fence());
    if (mended)
      mended =
          co_await offload(shard.loop, shard.workers, Pool::lookup, [&] { return shard.store.engine().mark_mended(); });
    if (mended) break;
    waiting_for = "it cannot get back what a damaged disk lost: " + mended.error().message;
    co_await sleep(shard.loop, 5 * shard.timing.poll);
  }
  log_info("this node has got back what its damaged disk lost");
  waiting_for.clear();
  shard.view.rebuilding = false;
}

}  // namespace dendro
