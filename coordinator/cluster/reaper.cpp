#include "coordinator/cluster/reaper.h"

#include <algorithm>

namespace dendro {
namespace {

class ReapRound {
 public:
  ReapRound(Shard& shard, Keeper& keeper, Proposer& proposer)
      : shard_(shard), keeper_(keeper), proposer_(proposer), basis_(shard.topology()) {}

  // Goes on from `resume`, which is empty again once all tombstones have been looked at.
  Task<Status> run(std::string& resume) {
    if (basis_->document().change) {
      resume.clear();
      co_return ok;
    }
    CO_TRY(co_await collect(resume));
    if (pages_.empty()) co_return ok;
    co_await sleep(shard_.loop, shard_.timing.request + shard_.timing.request / 8);  // Clocks may run at other rates.

    DocumentEdit move_fence = [this](Document& document) {
      document.fence = document.epoch;
      document.generation = std::max(document.generation, generation_);
      return check_ring(document);
    };
    CO_TRY_ASSIGN(const Document fenced, co_await proposer_.propose(std::move(move_fence)));
    CO_TRY(co_await check_members(fenced.fence));
    DocumentEdit raise_floor = [&](Document& document) {
      document.floor = std::max(document.floor, fenced.fence);
      return check_ring(document);
    };
    CO_TRY(co_await proposer_.propose(std::move(raise_floor)));
    for (const auto& page : pages_) CO_TRY(co_await drop(page));
    co_return ok;
  }

  bool ring_has_changed() const { return !check_ring(shard_.topology()->document()); }

 private:
  using ByNode = std::map<NodeId, std::vector<KeyDigest>>;

  ByNode by_replica(const std::vector<KeyDigest>& entries) const {
    ByNode grouped;
    for (const KeyDigest& entry : entries) {
      for (const NodeId node : basis_->current().replicas(entry.key)) grouped[node].push_back(entry);
    }
    return grouped;
  }

  Status check_ring(const Document& document) const {
    if (!document.change && document.ring == basis_->document().ring) return ok;
    return error(Errc::unavailable, "the ring has changed");
  }

  // Every member has reached `fence`, and has held no foreign key since the round began.
  Task<Status> check_members(std::uint64_t fence) {
    const auto topology = shard_.topology();
    const Keeper::Reports reports = co_await keeper_.gather_reports();
    for (const Member& member : topology->document().members) {
      if (!reports.contains(member.id)) co_return error(Errc::unavailable, "{} is down", member.address);
    }
    for (const auto& [node, report] : reports) {
      if (report.fence < fence || !report.clean_since || *report.clean_since > basis_->fence()) {
        co_return error(Errc::stale_epoch, "{} is behind, or is handing keys off", shard_.peers.name(node));
      }
    }
    co_return ok;
  }

  Task<Status> collect(std::string& resume) {
    const auto mine = [&](const Key& key) { return basis_->current().replicas(key).front() == shard_.self(); };
    std::size_t count = 0;
    do {
      CO_TRY_ASSIGN(TombstonePage page, co_await offload(shard_.loop, shard_.workers, Pool::bulk,
                                                         [&] { return shard_.store.list_tombstones(resume, mine); }));
      if (count == 0 && !page.entries.empty()) CO_TRY(co_await check_members(basis_->fence()));
      CO_TRY(co_await keep_confirmed(page.entries));
      generation_ = std::max(generation_, page.generation);
      count += page.entries.size();
      if (!page.entries.empty()) pages_.push_back(std::move(page.entries));
      resume = std::move(page.resume);
    } while (!resume.empty() && count < limits::reaped_keys);
    co_return ok;
  }

  Task<Status> keep_confirmed(std::vector<KeyDigest>& entries) {
    std::set<Key> differing;
    for (const auto& [node, theirs] : by_replica(entries)) {
      ReadRequest request;
      for (const KeyDigest& entry : theirs) request.items.push_back({entry.key.bytes(), {}});
      CO_TRY_ASSIGN(const auto results, co_await call(shard_, node, request, basis_->fence()));
      for (std::size_t i = 0; i < theirs.size(); ++i) {
        if (i >= results.size() || results[i].digest != theirs[i].digest) differing.insert(theirs[i].key);
      }
    }
    std::erase_if(entries, [&](const KeyDigest& entry) { return differing.contains(entry.key); });
    co_return ok;
  }

  // A replica that misses this keeps the tombstone, which spreads again and is reaped in a later round.
  Task<Status> drop(const std::vector<KeyDigest>& entries) {
    const auto topology = shard_.topology();
    CO_TRY(check_ring(topology->document()));
    Fanout<DropRequest> fanout(shard_, topology->fence());
    for (auto& [node, theirs] : by_replica(entries)) fanout.send(node, {std::move(theirs)});
    while (fanout.outstanding() > 0) co_await fanout.next();
    co_return ok;
  }

  Shard& shard_;
  Keeper& keeper_;
  Proposer& proposer_;
  std::shared_ptr<const Topology> basis_;
  std::vector<std::vector<KeyDigest>> pages_;
  std::uint32_t generation_ = 0;
};

Task<Status> reap_some(Shard& shard, Keeper& keeper, Proposer& proposer, std::string& resume) {
  ReapRound round(shard, keeper, proposer);
  const Status reaped = co_await round.run(resume);
  if (reaped) co_return ok;
  resume.clear();
  co_return round.ring_has_changed() ? Error{Errc::stale_epoch, reaped.error().message} : reaped.error();
}

}  // namespace

BackgroundJob reaping_job(Shard& shard, Keeper& keeper, Proposer& proposer) {
  const auto resume = std::make_shared<std::string>();
  const auto rest = [&shard, resume](bool retrying) {
    if (!resume->empty()) return Duration::zero();
    // The nodes' rounds are spread out, as each moves the fence under the others.
    const Duration mean = retrying ? std::max(shard.timing.reap / 20, 10 * shard.timing.poll) : shard.timing.reap;
    return mean / 100 * static_cast<int>(50 + shard.loop.random() % 100);
  };
  return {"reaping", [&, resume] { return reap_some(shard, keeper, proposer, *resume); }, rest};
}

}  // namespace dendro
