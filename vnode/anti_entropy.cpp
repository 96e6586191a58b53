#include "vnode/anti_entropy.h"

#include <algorithm>

#include "base/counters.h"
#include "storage/store/layout.h"
#include "storage/store/usage_page.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

constexpr std::uint8_t bits_per_level = 4;
// Writes on their way make sums differ for a moment, so a leaf is repaired only if it differs this many more times.
constexpr int rechecks = 2;

const auto& n_vals_of(const Topology& topology) {
  const Document& document = topology.document();
  return &topology.reading() == &topology.current() ? document.ring.n_vals : document.change->target.n_vals;
}

bool is_full(Shard& shard) { return shard.store.engine().condition().nearly_full; }

// A node that is passed over as slow misses every write. Were it to take them in at full speed, it would cost the
// others more than a dead node does. So it rests between the pages of a repair, for as long as it is slow.
constexpr int rest_per_page = 8;

Task<> rest_while_slow(Shard& shard, Duration worked) {
  const Duration end = shard.loop.now() + rest_per_page * worked;
  while (shard.loop.now() < end && shard.view.triage.diagnoses()[shard.self()].keeps_waiting())
    co_await sleep(shard.loop, shard.timing.poll);
}

// A slow peer has next to nothing that the others lack, and lacks much.
bool is_worth_comparing(Shard& shard, NodeId peer) {
  return shard.peers.working(peer) && !(shard.peers.passed_over(peer) && shard.peers.diagnosis(peer).keeps_waiting());
}

std::vector<Arc> children_of(const std::vector<Arc>& arcs) {
  std::vector<Arc> children;
  for (const Arc arc : arcs) {
    const auto added = std::min<std::uint8_t>(bits_per_level, DigestTree::leaf_bits - arc.bits);
    for (std::uint32_t child = 0; child < 1U << added; ++child) {
      children.push_back({arc.prefix << added | child, static_cast<std::uint8_t>(arc.bits + added)});
    }
  }
  return children;
}

}  // namespace

AntiEntropy::Tree AntiEntropy::tree_for(const Topology& topology) const {
  const std::scoped_lock lock(mutex_);
  const bool fits = tree_.sums && tree_.recoveries == shard_.store.engine().recoveries() &&
                    tree_.tally->partitions() == topology.reading().partitions() &&
                    (tree_.topology->fence() == topology.fence() || n_vals_of(*tree_.topology) == n_vals_of(topology));
  return fits ? tree_ : Tree();
}

Result<SumsRequest::Reply> AntiEntropy::sums(const SumsRequest& request, const Topology& topology) const {
  const auto tree = tree_for(topology).sums;
  if (!tree) return error(Errc::stale_epoch, "the digest tree is being built");
  SumsRequest::Reply sums;
  std::uint64_t next_point = 0;
  for (const Arc arc : request.arcs) {
    if (!arc.valid() || (!sums.empty() && arc.first_point() <= next_point)) {
      return error(Errc::invalid, "the arcs are not in order on the ring");
    }
    next_point = arc.last_point();
    sums.push_back(tree->sum(request.n_val, arc));
  }
  return sums;
}

Task<Status> AntiEntropy::rebuild(std::shared_ptr<const Topology> topology) {
  {
    const std::scoped_lock lock(mutex_);
    tree_ = {};
  }
  const auto n_val_of = [topology](KeyView key) { return topology->reading().n_val(key.prefix()); };
  Tree tree{std::make_shared<DigestTree>(topology->reading().n_vals(), n_val_of),
            std::make_shared<UsageTally>(topology->reading().partitions()), topology,
            shard_.store.engine().recoveries()};
  CO_TRY_ASSIGN(const auto cursor, co_await offload(shard_.loop, shard_.workers, Pool::scan,
                                                    [&] { return shard_.store.install_sums(tree.sums, tree.tally); }));
  for (bool whole = false; !whole;) {
    CO_TRY_ASSIGN(whole, co_await offload(shard_.loop, shard_.workers, Pool::scan,
                                          [&] { return add_heads(*cursor, {}, *tree.tally, tree.sums.get()); }));
  }
  const std::scoped_lock lock(mutex_);
  tree_ = std::move(tree);
  co_return ok;
}

BackgroundJob AntiEntropy::job() {
  const auto due = [this] {
    return shard_.loop.now() >= due_ || (!build_failed_ && !tree_for(*shard_.topology()).sums);
  };
  return {"anti_entropy", [this] { return run_round(); }, every(shard_.timing.poll), due};
}

Task<Status> AntiEntropy::run_round() {
  const auto topology = shard_.topology();
  due_ = shard_.loop.now() + shard_.timing.anti_entropy;
  const std::uint64_t returns = returns_;
  if (!tree_for(*topology).sums) {
    const Status built = co_await rebuild(topology);
    build_failed_ = !built;
    CO_TRY(built);
  }
  Status outcome = ok;
  bool with_all = !topology->document().change;
  for (const std::uint8_t n_val : topology->reading().n_vals()) {
    auto shared = shared_arcs(topology->reading(), n_val, shard_.self());
    for (auto& [peer, arcs] : shared) {
      with_all = with_all && is_worth_comparing(shard_, peer) && !is_full(shard_);
      if (!is_worth_comparing(shard_, peer)) continue;
      SumsRequest request{n_val, std::move(arcs)};
      const Status compared = co_await compare(*topology, peer, std::move(request));
      if (compared) continue;
      // A peer that is stopping or starting is no failure of this node's. If that lasts, the job becomes overdue.
      const Errc code = compared.error().code;
      outcome = code == Errc::unavailable || code == Errc::unknown ? Error{Errc::stale_epoch, compared.error().message}
                                                                   : compared;
      due_ = std::min(due_, shard_.loop.now() + shard_.timing.anti_entropy / 10);
    }
  }
  if (outcome) returns_compared_ = returns;
  if (outcome && with_all) shard_.view.compared_with_all = true;
  co_return outcome;
}

Task<Status> AntiEntropy::compare(const Topology& topology, NodeId peer, SumsRequest request) {
  for (int checks = 0; !request.arcs.empty();) {
    CO_TRY_ASSIGN(request.arcs, co_await differing(topology, peer, request));
    if (request.arcs.empty()) break;
    if (request.arcs.front().bits < DigestTree::leaf_bits) {
      request.arcs = children_of(request.arcs);
    } else if (checks++ < rechecks) {
      co_await sleep(shard_.loop, shard_.timing.poll);
    } else {
      break;
    }
  }
  for (std::size_t begin = 0; begin < request.arcs.size(); begin += limits::page_entries) {
    const auto arcs =
        std::span(request.arcs).subspan(begin, std::min(limits::page_entries, request.arcs.size() - begin));
    ListRequest listing{.arcs = {arcs.begin(), arcs.end()}, .n_val = request.n_val};
    std::uint64_t bytes = 0;
    const Catching what = is_full(shard_) ? Catching::deletions : Catching::all;
    const Status repaired =
        co_await catch_up_on_arcs(shard_, peer, std::move(listing), topology.fence(), bytes, what, rest_while_slow);
    counters::repaired_bytes.add(bytes);
    CO_TRY(repaired);
  }
  co_return ok;
}

Task<Result<std::vector<Arc>>> AntiEntropy::differing(const Topology& topology, NodeId peer, SumsRequest request) {
  CO_TRY_ASSIGN(const auto theirs, co_await call(shard_, peer, request, topology.fence()));
  CO_TRY_ASSIGN(const auto mine, sums(request, topology));
  if (theirs.size() != mine.size()) co_return error(Errc::corrupt, "a node sent other sums than asked");
  std::vector<Arc> arcs;
  for (std::size_t i = 0; i < mine.size(); ++i) {
    // Where the peer has nothing there is nothing to take. It finds what it lacks in its own round.
    if (mine[i] != theirs[i] && theirs[i] != 0) arcs.push_back(request.arcs[i]);
  }
  co_return arcs;
}

}  // namespace dendro
