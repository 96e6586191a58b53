#include "coordinator/cluster/expiry.h"

#include <algorithm>

#include "coordinator/cluster/control.h"
#include "coordinator/quorum/erase.h"
#include "ring/placement/changes.h"

namespace dendro {
namespace {

bool is_first_up(Coordinator& coordinator, const Key& key) {
  const Replicas replicas = coordinator.topology()->reading().replicas(key);
  const auto first =
      std::find_if(replicas.begin(), replicas.end(), [&](NodeId node) { return coordinator.peers.working(node); });
  return first != replicas.end() && *first == coordinator.self();
}

Task<Result<KeyPage>> list_expired(Coordinator& coordinator, std::int64_t now, std::string resume) {
  co_return co_await offload(coordinator.loop, coordinator.workers, Pool::scan,
                             [&] { return coordinator.store.list_expired(now, resume); });
}

}  // namespace

Task<Result<std::int64_t>> agreed_time(Coordinator& coordinator) {
  const Keeper::Reports reports = co_await coordinator.control->gather_reports(coordinator);
  const std::vector<NodeId> voters = voters_of(coordinator.topology()->document());
  std::vector<std::int64_t> clocks;
  for (const NodeId voter : voters) {
    if (const auto report = reports.find(voter); report != reports.end()) clocks.push_back(report->second.wall_clock);
  }
  if (clocks.size() < majority_of(voters.size()))
    co_return error(Errc::unavailable, "a majority of the nodes is not up");
  std::ranges::sort(clocks, std::greater{});
  co_return clocks[majority_of(voters.size()) - 1];
}

Task<Status> erase_expired_values(Coordinator& coordinator) {
  CO_TRY_ASSIGN(KeyPage page, co_await list_expired(coordinator, coordinator.time(), std::string()));
  if (page.entries.empty()) co_return ok;
  CO_TRY_ASSIGN(const std::int64_t now, co_await agreed_time(coordinator));
  page.resume.clear();
  Status outcome = ok;
  do {
    CO_TRY_ASSIGN(page, co_await list_expired(coordinator, now, page.resume));
    std::map<std::string, std::vector<Key>> by_bucket;
    for (const KeyDigest& entry : page.entries) {
      if (is_first_up(coordinator, entry.key)) by_bucket[std::string(entry.key.prefix())].push_back(entry.key);
    }
    for (const auto& [bucket, keys] : by_bucket) {
      const Quorums quorums = sure_quorums(*coordinator.topology(), bucket);
      const auto erased = co_await erase_expired(coordinator, keys, now, quorums);
      if (!erased) outcome = erased.error();  // One bucket must not hold up the rest.
    }
  } while (!page.resume.empty());
  co_return outcome;
}

Task<Status> share_evictions(Coordinator& coordinator) {
  MemoryBudget& budget = coordinator.store.memory_budget();
  if (budget.horizons().empty()) co_return ok;
  const Keeper::Reports reports = co_await coordinator.control->gather_reports(coordinator);
  for (const auto& [node, report] : reports) budget.adopt(report.horizons, *coordinator.topology(), coordinator.time());
  co_return co_await coordinator.store.flush(coordinator.loop);  // A lane evicts as it commits.
}

}  // namespace dendro
