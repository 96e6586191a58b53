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

    CO_TRY_ASSIGN(const std::uint64_t latest_epoch, co_await check_members(basis_->fence()));
    // No member had a later fence than that epoch when the wait ended, so any later one will do, whoever moves it.
    const auto is_fenced_off = [&](const Document& document) {
      return document.fence > latest_epoch && document.generation >= generation_;
    };
    DocumentEdit move_fence = [&](Document& document) {
      if (!is_fenced_off(document)) document.fence = document.epoch;
      document.generation = std::max(document.generation, generation_);
      return check_ring(document);
    };
    CO_TRY(co_await bring_about(is_fenced_off, std::move(move_fence)));
    const std::uint64_t fence = shard_.topology()->fence();
    CO_TRY(co_await await_members(fence));
    const auto has_floor = [&](const Document& document) { return document.floor >= fence; };
    DocumentEdit raise_floor = [&](Document& document) {
      document.floor = std::max(document.floor, fence);
      return check_ring(document);
    };
    CO_TRY(co_await bring_about(has_floor, std::move(raise_floor)));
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

  // The nodes' rounds begin together, and need the same changes to the document. So each gives those before it among
  // the members a moment to make the change for all.
  Task<Status> bring_about(std::function<bool(const Document&)> is_done, DocumentEdit edit) {
    const std::vector<Member>& members = basis_->document().members;
    const auto rank = std::ranges::find(members, shard_.self(), &Member::id) - members.begin();
    for (auto polls = members.size() == 1 ? 0 : 3 * (1 + std::min<std::ptrdiff_t>(rank, 10)); polls > 0; --polls) {
      const auto topology = shard_.topology();
      if (is_done(topology->document())) co_return check_ring(topology->document());
      co_await sleep(shard_.loop, shard_.timing.poll);
    }
    CO_TRY(co_await proposer_.propose(std::move(edit)));
    co_return ok;
  }

  // Every member has stored `fence`, and has held no foreign key since the round began. Returns the latest epoch that
  // any of them knows.
  Task<Result<std::uint64_t>> check_members(std::uint64_t fence) {
    const auto topology = shard_.topology();
    const Keeper::Reports reports = co_await keeper_.gather_reports();
    for (const Member& member : topology->document().members) {
      if (!reports.contains(member.id)) co_return error(Errc::unavailable, "{} is down", member.address);
      if (!shard_.peers.working(member.id)) co_return shard_.peers.absence(member.id);
    }
    std::uint64_t latest_epoch = 0;
    for (const auto& [node, report] : reports) {
      if (report.fence < fence || !report.clean_since || *report.clean_since > basis_->fence()) {
        co_return error(Errc::stale_epoch, "{} is behind, or is handing keys off", shard_.peers.name(node));
      }
      latest_epoch = std::max(latest_epoch, report.shown.epoch);
    }
    co_return latest_epoch;
  }

  // A fence that another node has moved may still be on its way to some.
  Task<Status> await_members(std::uint64_t fence) {
    for (int tries_left = 5;; --tries_left) {
      const auto checked = co_await check_members(fence);
      if (checked) co_return ok;
      if (tries_left == 0 || checked.error().code != Errc::stale_epoch) co_return checked.error();
      co_await sleep(shard_.loop, shard_.timing.poll);
    }
  }

  Task<Status> collect(std::string& resume) {
    const auto mine = [&](const Key& key) { return basis_->current().replicas(key).front() == shard_.self(); };
    std::size_t count = 0;
    do {
      CO_TRY_ASSIGN(TombstonePage page, co_await offload(shard_.loop, shard_.workers, Pool::scan,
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

// A round is due whenever the cluster's time enters another multiple of Timing::reap, and sooner while a disk is full.
BackgroundJob reaping_job(Shard& shard, Keeper& keeper, Proposer& proposer) {
  struct State {
    std::string resume;
    std::int64_t period = 0;  // That of the last round.
    bool fell_short = false;
  };
  const auto period_now = [&shard] { return shard.time() / shard.timing.reap.count(); };
  const auto state = std::make_shared<State>(State{.period = period_now()});
  const auto round = [&, state, period_now] {
    state->period = period_now();
    return reap_some(shard, keeper, proposer, state->resume);
  };
  const auto rest = [&shard, state](bool retrying) {
    state->fell_short = retrying;
    const Timing& timing = shard.timing;
    if (!state->resume.empty()) return Duration::zero();
    if (retrying)
      return std::max(timing.reap / 20, 10 * timing.poll) / 100 * static_cast<int>(50 + shard.loop.random() % 100);
    const Duration to_next_period = timing.reap - Duration(std::abs(shard.time()) % timing.reap.count());
    return std::min(to_next_period, timing.request / 3);
  };
  const auto due = [&shard, state, period_now] {
    const auto is_full = [](const auto& sick) { return sick.second.ailment == Ailment::full_disk; };
    return state->fell_short || !state->resume.empty() || period_now() != state->period ||
           std::ranges::any_of(shard.view.triage.diagnoses(), is_full);
  };
  return {"reaping", round, rest, due};
}

}  // namespace dendro
