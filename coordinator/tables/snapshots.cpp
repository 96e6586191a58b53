#include "coordinator/tables/snapshots.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "storage/record/record_value.h"

namespace dendro {

Task<Result<std::vector<std::int64_t>>> snapshots_for(Coordinator& coordinator, const Catalog& table,
                                                      const ChangeOptions& options) {
  if (!options.only_differences || coordinator.topology()->document().level < 2) co_return std::vector<std::int64_t>();
  CO_TRY_ASSIGN(const Key key, table.key_of(snapshots_id));
  const Inquiry whole{.ask = Ask::extract};
  const Quorums asking = quorums_to_ask(options.quorums);
  CO_TRY_ASSIGN(const auto held, co_await read_agreed(coordinator, std::span(&key, 1), whole, asking));
  CO_TRY_ASSIGN(const Record snapshots, record_of_copy(held.front().bytes));
  co_return snapshots.versions();
}

Task<Result<std::vector<RecordChange>>> overtaken_by_snapshots(Coordinator& coordinator, const Catalog& table,
                                                               const ChangeOptions& options,
                                                               const std::vector<RecordChange>& changes,
                                                               const std::vector<ChangeOutcome>& outcomes) {
  constexpr auto created = ChangeOutcome::Verdict::created;
  std::vector<RecordChange> deletions;
  if (std::ranges::count(outcomes, created, &ChangeOutcome::verdict) == 0) co_return deletions;
  CO_TRY_ASSIGN(const std::vector<std::int64_t> snapshots, co_await snapshots_for(coordinator, table, options));
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const RecordChange& change = changes[i];
    if (outcomes[i].verdict != created || change.undone != nullptr || change.created || !change.time) continue;
    const auto later = std::ranges::lower_bound(snapshots, *change.time + limits::import_time_step);
    // Just before the snapshot, so that a record which is in it has been written since, and stays.
    if (later != snapshots.end())
      deletions.push_back({.id = change.id, .action = RecordChange::Action::remove, .time = *later - 1});
  }
  co_return deletions;
}

}  // namespace dendro
