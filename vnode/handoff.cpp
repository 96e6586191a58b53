#include "vnode/handoff.h"

#include <algorithm>
#include <map>

#include "base/counters.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

// A pass that keeps falling short is repeated less and less often, down to once in this many polls.
constexpr int backoff_max = 32;

bool same_placement(const Document& a, const Document& b) {
  return a.ring == b.ring && a.change.has_value() == b.change.has_value() &&
         (!a.change || a.change->target == b.change->target);
}

}  // namespace

bool Handoff::current(const Basis& basis) {
  const auto topology = shard_.topology();
  return basis.foreign_writes == shard_.view.foreign_writes && basis.recoveries == shard_.store.engine().recoveries() &&
         (basis.topology->fence() == topology->fence() ||
          same_placement(basis.topology->document(), topology->document()));
}

std::optional<std::uint64_t> Handoff::clean_since() {
  if (clean_ && !current(*clean_)) clean_.reset();
  return clean_ ? std::optional(clean_->topology->fence()) : std::nullopt;
}

BackgroundJob Handoff::job() {
  const auto rest = [this, polls = 1](bool retrying) mutable {
    polls = retrying || values_stayed_ ? std::min(2 * polls, backoff_max) : 1;
    return polls * shard_.timing.poll;
  };
  return {"handoff", [this] { return run_round(); }, rest};
}

Task<Status> Handoff::run_round() {
  values_stayed_ = false;
  if (clean_since()) co_return ok;
  const Basis basis{shard_.topology(), shard_.view.foreign_writes, shard_.store.engine().recoveries()};
  const Result<bool> passed = co_await pass(*basis.topology);
  const bool hindered = !passed && passed.error().code != Errc::stale_epoch;
  waiting_for_ = hindered ? passed.error().message : "";
  CO_TRY(passed);
  values_stayed_ = !*passed;
  if (values_stayed_) co_return ok;
  // Hints are few, and the engine gets to them by itself. What a ring change took away should be freed now.
  if (std::exchange(dropped_, 0) > 0 && basis.foreign_writes == foreign_writes_when_clean_) {
    co_await offload(shard_.loop, shard_.workers, Pool::scan, [&] {
      shard_.store.engine().compact();
      return true;
    });
  }
  clean_ = basis;
  foreign_writes_when_clean_ = basis.foreign_writes;
  co_return ok;
}

std::vector<Arc> Handoff::arcs_to_search(const Topology& topology) const {
  const Placement& ring = topology.current();
  std::vector<Arc> arcs;
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    const Arc arc = Arc::of_partition(partition, ring.partitions());
    if (!contains(ring.replicas(arc.first_point(), ring.n_vals().front()), shard_.self())) arcs.push_back(arc);
  }
  return arcs;
}

Task<Result<bool>> Handoff::pass(const Topology& topology) {
  const std::vector<Arc> arcs = arcs_to_search(topology);
  const auto foreign = [&](const Key& key) { return !topology.owns(shard_.self(), key); };
  CO_TRY(co_await shard_.store.flush(shard_.loop));  // So that the listing has every write that has been counted.
  Result<bool> outcome = true;
  std::string resume;
  do {
    CO_TRY_ASSIGN(KeyPage page, co_await offload(shard_.loop, shard_.workers, Pool::scan,
                                                 [&] { return shard_.store.list(arcs, resume, foreign); }));
    const Result<bool> all_gone = co_await give_away(topology, std::move(page.entries));
    if (all_gone && !*all_gone) co_return false;
    if (!all_gone && all_gone.error().code == Errc::stale_epoch) co_return all_gone;
    if (!all_gone) outcome = all_gone;  // An owner that is down must not hold up the keys of the others.
    resume = std::move(page.resume);
  } while (!resume.empty());
  co_return outcome;
}

Task<Result<bool>> Handoff::give_away(const Topology& topology, std::vector<KeyDigest> entries) {
  if (entries.empty()) co_return true;
  std::map<NodeId, std::vector<KeyDigest>> by_owner;
  for (const KeyDigest& entry : entries) {
    for (const NodeId owner : topology.owners(entry.key)) {
      if (!shard_.topology()->document().given_up(owner)) by_owner[owner].push_back(entry);
    }
  }
  Status outcome = ok;
  std::vector<NodeId> served;
  for (auto& [owner, theirs] : by_owner) {
    Result<std::uint64_t> sent = shard_.peers.absence(owner);
    PullRequest request{.source = shard_.self(), .entries = std::move(theirs)};
    if (shard_.peers.working(owner)) sent = co_await catch_up(shard_, owner, std::move(request), topology.fence());
    if (sent) served.push_back(owner);
    if (!sent) outcome = sent.error();
  }

  DropRequest delivered;
  for (KeyDigest& entry : entries) {
    std::vector<NodeId> owners = topology.owners(entry.key);
    std::erase_if(owners, [&](NodeId owner) { return !by_owner.contains(owner); });
    const auto has_it = [&](NodeId owner) { return std::ranges::count(served, owner) > 0; };
    if (!owners.empty() && std::ranges::all_of(owners, has_it)) delivered.entries.push_back(std::move(entry));
  }
  if (delivered.entries.empty()) CO_TRY(outcome);
  CO_TRY_ASSIGN(const std::uint64_t dropped, co_await call(shard_, shard_.self(), delivered, topology.fence()));
  dropped_ += dropped;
  counters::handed_off_keys.add(dropped);
  CO_TRY(outcome);
  co_return dropped == entries.size();
}

}  // namespace dendro
