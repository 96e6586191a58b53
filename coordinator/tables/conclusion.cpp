#include "coordinator/tables/conclusion.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "coordinator/tables/forgetting.h"
#include "coordinator/tables/late_imports.h"
#include "coordinator/tables/record_step.h"

namespace dendro {
namespace {

// Up to when the record may forget what was superseded, once it has the change.
std::int64_t horizon_after(const Draft& draft) {
  const Schema& schema = draft.table.schema();
  std::vector<std::int64_t> versions = draft.record.versions();
  if (!std::ranges::binary_search(versions, draft.time))
    versions.insert(std::ranges::upper_bound(versions, draft.time), draft.time);
  if (!schema.has_history()) return versions.back();
  const std::size_t kept = schema.history_versions;
  const std::int64_t by_count = kept == 0                ? end_of_time
                                : kept > versions.size() ? dawn_of_time
                                                         : versions[versions.size() - kept];
  return std::min(by_count, schema.history_span == 0 ? end_of_time : draft.circumstances.now - schema.history_span);
}

// Repeats are left out, so that no limit refuses a file that changes nothing.
std::size_t bytes_of_cells(const Record& record) {
  std::size_t bytes = 0;
  for (const Cell& cell : record.cells()) {
    if (!cell.is_repeat()) bytes += cell.slot.size() + cell.value.size() + sizeof(std::uint32_t);
  }
  return bytes;
}

// In the next four, the draft's record has the change, and `after` is what it then shows.
Status check_size(const Draft& draft, const Record& after) {
  if (!after.exists()) return ok;
  if (const std::size_t bytes = bytes_of_cells(after);
      bytes > limits::record_bytes && bytes > bytes_of_cells(draft.state)) {
    return error(Errc::too_large, "the record would have {} bytes; the limit is {}", bytes, limits::record_bytes);
  }
  if (bytes_of_cells(draft.record) <= limits::record_history_bytes) return ok;
  return error(Errc::too_large, "the record and its history would have more than {} bytes: keep less history",
               limits::record_history_bytes);
}

Status check_bounds(const Draft& draft, const Record& after, bool has_time) {
  const RecordBounds& bounds = draft.options.write_bounds;
  if (!bounds.alternatives) return ok;
  const Record& record = draft.record;
  const bool in_history = has_time && draft.table.schema().has_history() && draft.time >= record.horizon &&
                          record.as_of(draft.time).exists();
  // No one grant lets a record move from one match to another.
  const auto has_both = [&](const std::vector<Filter>& filters) {
    return passes_all(filters, after) && (!draft.state.exists() || passes_all(filters, draft.state));
  };
  if ((!after.exists() || std::ranges::any_of(*bounds.alternatives, has_both)) &&
      (!in_history || bounds.admit(record, draft.time)))
    return ok;
  return error(Errc::forbidden, "the record would be outside this token's match");
}

Status plan_aliases(const Draft& draft, const std::vector<Alias>& before, const Record& after, Revision& revision) {
  const std::vector<Alias> kept = aliases_of(draft.table, draft.record, after);
  if (kept.size() > std::max(before.size(), limits::record_aliases)) {
    return error(Errc::too_large, "the record would have {} aliases; the limit is {}", kept.size(),
                 limits::record_aliases);
  }
  const auto is_among = [](const std::vector<Alias>& aliases, const Alias& one) {
    return std::ranges::any_of(aliases,
                               [&](const Alias& each) { return each.field == one.field && each.value == one.value; });
  };
  std::ranges::copy_if(kept, std::back_inserter(revision.claimed), [&](const Alias& alias) {
    return !draft.delta.cells_of(alias.field).empty() || !is_among(before, alias);
  });
  std::ranges::copy_if(before, std::back_inserter(revision.released),
                       [&](const Alias& alias) { return !is_among(kept, alias); });
  return ok;
}

Effect effect_of(const Draft& draft, const Record& after, const RecordChange& change) {
  Effect effect{.left = draft.outcome.effect.left};
  if (draft.state.exists() != after.exists()) {
    ++(after.exists() ? effect.added : effect.erased);
  } else if (change.undone != nullptr || change.action == RecordChange::Action::remove) {
    effect.changed = after.exists() && !show_the_same(draft.state, after) ? 1 : 0;
  } else {
    effect.changed = draft.outcome.verdict == ChangeOutcome::Verdict::updated ? 1 : 0;
  }
  return effect;
}

void merge_delta(Draft& draft) {
  Record& delta = draft.delta;
  if (!delta.cells().empty() && delta.first == end_of_time) {
    delta.first = draft.time;
    if (!std::ranges::all_of(delta.cells(), &Cell::is_repeat))
      delta.horizon = std::max(delta.horizon, horizon_after(draft));
  }
  delta.settle();
  draft.record.merge(delta);
  if (delta.cells().empty()) return;
  const Record changes = repeats_turned_changes(draft.record);
  if (changes.cells().empty()) return;
  delta.merge(changes);
  draft.record.merge(changes);
}

void plan_write(Draft& draft, bool disputed, Revision& revision) {
  const Record& record = draft.record;
  if (draft.increments.empty()) {
    // What a disputed read found may be on one replica only, and the outcome rests on it, so it is written too. And a
    // replica that has missed an undo would index the wrong value, if it got only the cells that build on that.
    revision.copy = copy_of(disputed || draft.provenance.generation > 0 ? record : draft.delta);
    return;
  }
  revision.update = RecordUpdate{.record = record.encode(),
                                 .increments = std::move(draft.increments),
                                 .time = draft.time,
                                 .source = draft.options.source,
                                 .token = draft.provenance.token};
}

}  // namespace

Result<Revision> conclude(Draft& draft, const RecordChange& change, bool disputed) {
  const Record& record = draft.record;
  const StepLog* const log = draft.options.log;
  const bool writes = !draft.delta.cells().empty();
  const bool keeps_step = writes && log != nullptr && log->keeps_steps() && !draft.options.purges;
  const std::span<const Cell> held = keeps_step ? record.cells() : std::span<const Cell>();
  const std::vector<Cell> cells_before(held.begin(), held.end());
  const std::vector<Alias> aliases_before = aliases_of(draft.table, record, draft.state);
  const std::size_t bytes_before = bytes_of_cells(record);
  merge_delta(draft);
  const Record after = record.as_of(end_of_time);
  draft.outcome.effect = effect_of(draft, after, change);
  Revision revision{std::move(draft.outcome)};
  if (draft.options.wants_state) revision.outcome.state = after.encode();
  if (!writes && (!disputed || record.cells().empty())) return revision;

  if (writes) TRY(check_bounds(draft, after, change.undone == nullptr));
  TRY(check_size(draft, after));
  TRY(plan_aliases(draft, aliases_before, after, revision));
  if (keeps_step) revision.step = encode_step(change.id, cells_before, record, !draft.increments.empty());
  if (after.exists()) {
    revision.forgetting = plan_forgetting(record, draft.circumstances.now, draft.circumstances.random);
    revision.growth = std::max(bytes_of_cells(record), bytes_before) - bytes_before;
  }
  if (!revision.forgetting.empty() || (log != nullptr && log->dry_run())) revision.whole_copy = copy_of(record);
  plan_write(draft, disputed, revision);
  return revision;
}

}  // namespace dendro
