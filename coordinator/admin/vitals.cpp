#include "coordinator/admin/vitals.h"

#include <algorithm>

#include "coordinator/cluster/control.h"

namespace dendro {

std::shared_ptr<const Topology> Vitals::topology() const { return coordinator_.topology(); }

std::int64_t Vitals::time() const { return coordinator_.time(); }

bool Vitals::may_be_behind() const { return coordinator_.peers.may_be_behind(); }

Task<Status> Vitals::catch_up() {
  for (const Duration deadline = coordinator_.loop.now() + coordinator_.timing.down_after; may_be_behind();) {
    if (coordinator_.loop.now() >= deadline)
      co_return error(Errc::unavailable, "this node has yet to learn the cluster's latest settings");
    co_await sleep(coordinator_.loop, coordinator_.timing.poll / 100);
  }
  co_return ok;
}

Health Vitals::health() const {
  const auto topology = coordinator_.topology();
  const Document& document = topology->document();
  const Placement& ring = topology->reading();
  Health health{.epoch = document.epoch,
                .level = document.level,
                .members = static_cast<std::uint32_t>(document.members.size()),
                .partitions = static_cast<std::uint32_t>(ring.partitions()),
                .ring_changing = document.change.has_value(),
                .rebuilding = coordinator_.view.rebuilding,
                .damaged = !coordinator_.store.engine().intact(),
                .accepts_writes = static_cast<bool>(coordinator_.store.engine().accepts_writes())};
  health.disk = coordinator_.store.engine().condition();
  health.quotas = coordinator_.control->quota_counts;
  auto diagnoses = coordinator_.view.triage.diagnoses();
  auto skews = coordinator_.view.clock.skews(coordinator_.loop, coordinator_.self());
  for (const Member& member : document.members) {
    if (!coordinator_.peers.up(member.id)) continue;
    health.members_sick += diagnoses[member.id].ailment != Ailment::none ? 1 : 0;
    health.up.push_back(
        {member.address, member.id == coordinator_.self(), diagnoses[member.id].ailment, skews[member.id]});
  }
  health.members_up = static_cast<std::uint32_t>(health.up.size());
  const auto is_skewed = [](const MemberHealth& member) {
    return std::chrono::abs(member.clock_skew) >= skew_reported;
  };
  health.clocks_in_doubt = !coordinator_.view.clock.sure() && std::ranges::any_of(health.up, is_skewed);

  const auto serves = [&](NodeId node) {
    return node == coordinator_.self() ? !health.rebuilding : coordinator_.peers.up(node);
  };
  for (std::uint32_t partition = 0; partition < health.partitions; ++partition) {
    const Replicas replicas = ring.replicas(start_of_partition(partition, health.partitions), limits::replicas_default);
    const std::size_t serving = std::count_if(replicas.begin(), replicas.end(), serves);
    health.copies = static_cast<std::uint32_t>(replicas.size());
    const auto lags = [&](NodeId node) { return coordinator_.peers.passed_over(node); };
    health.under_replicated += serving < replicas.size() || std::any_of(replicas.begin(), replicas.end(), lags) ? 1 : 0;
    health.without_quorum += (health.clocks_in_doubt ? 1 : serving) < majority_of(replicas.size()) ? 1 : 0;
  }
  health.catching_up = health.copies > 1 && !coordinator_.control->caught_up();
  health.jobs = coordinator_.control->background().reports(coordinator_.loop.now());
  return health;
}

Task<Result<NodeReport>> Vitals::report() {
  const ReportRequest request;
  CO_TRY_ASSIGN(auto reply, co_await call(coordinator_, coordinator_.self(), request));
  co_return std::move(reply.shown);
}

}  // namespace dendro
