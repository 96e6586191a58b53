#include "coordinator/admin/vitals.h"

#include <algorithm>

#include "coordinator/cluster/control.h"

namespace dendro {

std::shared_ptr<const Topology> Vitals::topology() const { return coordinator_.topology(); }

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
  for (const Member& member : document.members) health.members_up += coordinator_.peers.up(member.id) ? 1 : 0;
  const auto serves = [&](NodeId node) {
    return node == coordinator_.self() ? !health.rebuilding : coordinator_.peers.up(node);
  };
  for (std::uint32_t partition = 0; partition < health.partitions; ++partition) {
    const Replicas replicas = ring.replicas(start_of_partition(partition, health.partitions), limits::replicas_default);
    const std::size_t serving = std::count_if(replicas.begin(), replicas.end(), serves);
    health.copies = static_cast<std::uint32_t>(replicas.size());
    health.under_replicated += serving < replicas.size() ? 1 : 0;
    health.without_quorum += serving < majority_of(replicas.size()) ? 1 : 0;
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
