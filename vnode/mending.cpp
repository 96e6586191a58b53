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
      if (!shard.peers.working(peer)) co_return shard.peers.absence(peer);
    }
    for (auto& [peer, arcs] : shared) {
      ListRequest listing{.arcs = std::move(arcs), .n_val = n_val};
      CO_TRY(co_await catch_up_on_arcs(shard, peer, std::move(listing), topology.fence(), bytes));
    }
  }
  co_return ok;
}

Task<Status> try_to_rebuild(Shard& shard, std::function<Task<Status>()> outlive_votes, std::string& waiting_for) {
  const auto topology = shard.topology();
  Status mended = co_await catch_up_with_all(shard, *topology);
  if (mended) mended = shard.view.check_fence(topology->fence());
  if (mended) mended = co_await outlive_votes();
  const auto mark = [&] { return shard.store.engine().mark_mended(); };
  if (mended) mended = co_await offload(shard.loop, shard.workers, Pool::read, mark);
  if (!mended) {
    waiting_for = "it cannot get back what a damaged disk lost: " + mended.error().message;
    co_return mended;
  }
  log_info("this node has got back what its damaged disk lost");
  waiting_for.clear();
  shard.view.rebuilding = false;
  co_return ok;
}

// A round reads one slice of the database.
class Scrub {
 public:
  Scrub(Shard& shard, std::function<void(Error)> restart)
      : shard_(shard), restart_(std::move(restart)), due_(shard.loop.now() + shard.timing.down_after) {}

  // Short, so that damage which a request meets between two passes is acted on soon.
  Duration rest() const { return std::clamp(due_ - shard_.loop.now(), Duration::zero(), 5 * shard_.timing.poll); }
  bool due() const { return shard_.loop.now() >= due_ || must_restart(); }

  Task<Status> run_round() {
    Engine& engine = shard_.store.engine();
    if (must_restart()) {
      const Error damage = error(Errc::corrupt, "{}", engine.intact().error().message);
      due_ = shard_.loop.now() + shard_.timing.scrub;
      std::exchange(restart_, nullptr)(damage);
      co_return damage;
    }
    if (next_.empty()) pass_began_ = shard_.loop.now();
    const auto bytes =
        co_await offload(shard_.loop, shard_.workers, Pool::scan, [&] { return read_slice(engine, next_); });
    if (!bytes) next_.clear();
    const Duration now = shard_.loop.now();
    due_ = now + (next_.empty() ? std::max(shard_.timing.scrub, (now - pass_began_) * rest_per_pass)
                                : time_to_move(*bytes, limits::scrub_bytes_per_second));
    CO_TRY(bytes);
    co_return ok;
  }

 private:
  bool must_restart() const {
    return restart_ && !shard_.store.engine().intact() &&
           has_other_owners(shard_.topology()->document(), shard_.self());
  }

  Shard& shard_;
  std::function<void(Error)> restart_;  // Empty once it has been called.
  Duration due_;
  Duration pass_began_{};
  std::string next_;  // The row to go on from. Empty between passes.
};

}  // namespace

bool has_other_owners(const Document& document, NodeId self) {
  return std::ranges::any_of(document.ring.owners,
                             [&](NodeId owner) { return owner != self && !document.given_up(owner); });
}

BackgroundJob scrub_job(Shard& shard, std::function<void(Error)> restart) {
  const auto scrub = std::make_shared<Scrub>(shard, std::move(restart));
  return {"scrub", [scrub] { return scrub->run_round(); }, [scrub](bool /*retrying*/) { return scrub->rest(); },
          [scrub] { return scrub->due(); }};
}

BackgroundJob rebuild_job(Shard& shard, std::function<Task<Status>()> outlive_votes, std::string& waiting_for) {
  waiting_for = "it is getting back what a damaged disk lost";
  return {"rebuild", [&, outlive = std::move(outlive_votes)] { return try_to_rebuild(shard, outlive, waiting_for); },
          every(5 * shard.timing.poll)};
}

}  // namespace dendro
