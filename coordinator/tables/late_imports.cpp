#include "coordinator/tables/late_imports.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "storage/record/fold.h"

namespace dendro {
namespace {

// Whether a repeat differs from what its field showed just before it.
bool is_change(const Record& record, std::span<const Cell> cells, std::size_t index) {
  const Cell& repeat = cells[index];
  if (index + 1 < cells.size() && cells[index + 1].slot.empty() && cells[index + 1].time == repeat.time) return false;
  const std::int64_t deleted = last_whole(record.cells_of(deleted_field), repeat.time);
  if (repeat.time <= deleted) return false;
  const bool follows = index > 0 && cells[index - 1].time > deleted;
  if (cells.back().slot.empty()) return repeat.value != (follows ? cells[index - 1].value : std::string_view());
  // A later change may have superseded one that the repeat summed up, and it decides the field's time anyway.
  const auto is_settled = [&](const Cell& cell) { return repeat.time < cell.time && cell.time <= record.horizon; };
  if (std::ranges::any_of(cells, [&](const Cell& cell) { return !cell.slot.empty() && is_settled(cell); }))
    return false;
  std::forward_list<std::string> kept;
  return repeat.value != fold(cells, deleted, repeat.time - 1, kept).value_or(Cell()).value;
}

Cell as_change(Cell repeat, std::uint16_t generation) {
  repeat.provenance = {repeat.provenance.token, 0, Provenance::Manner::imported, generation, generation};
  return repeat;
}

}  // namespace

void put_repeat(Draft& draft, FieldId field, std::string_view value) {
  if (draft.has_tie(field)) return;
  Provenance provenance = draft.provenance;
  provenance.manner = Provenance::Manner::repeated;
  if (draft.table.schema().has_history()) {
    provenance.spared = Provenance::spares_all;
    std::size_t newer = 0;
    const std::span<const Cell> cells = draft.record.cells_of(field);
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile a reverse view.
    for (auto cell = cells.rbegin(); cell != cells.rend(); ++cell) {
      if (!cell->is_repeat() || ++newer < limits::repeats_remembered) continue;
      if (cell->time > draft.time) return;
      provenance.spared = static_cast<std::uint64_t>(draft.time) - static_cast<std::uint64_t>(cell->time) - 1;
      break;
    }
  }
  draft.delta.add({field, {}, draft.time, draft.options.source, value, provenance});
}

Record repeats_turned_changes(const Record& record) {
  Record changes;
  if (std::ranges::none_of(record.cells(), &Cell::is_repeat)) return changes;
  const std::span<const Cell> writes = record.cells_of(written_field);
  const std::uint16_t generation = record.generation();
  for (std::span<const Cell> rest = record.cells(); !rest.empty();) {
    const std::span<const Cell> cells = first_field_of(rest);
    rest = rest.subspan(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].is_repeat() || !is_change(record, cells, i)) continue;
      changes.add(as_change(cells[i], generation));
      const auto after = std::ranges::upper_bound(writes, cells[i].time, {}, &Cell::time);
      if (after == writes.begin() || (after[-1].time == cells[i].time && !after[-1].is_repeat())) continue;
      Cell written = as_change(cells[i], generation);
      written.field = written_field;
      written.value = after[-1].value;
      changes.add(written);
    }
  }
  changes.settle();
  return changes;
}

bool takes_late_deletion(const Draft& draft) {
  const Record& record = draft.record;
  if (!draft.is_imported() || draft.time <= record.erased || draft.has_tie(deleted_field)) return false;
  if (draft.time <= last_whole(record.cells_of(deleted_field), record.horizon)) return false;
  const std::span<const Cell> writes = record.cells_of(written_field);
  const auto next = std::ranges::upper_bound(writes, draft.time, {}, &Cell::time);
  return next == writes.end() || next->provenance.manner != Provenance::Manner::direct;
}

std::optional<std::int64_t> missed_snapshot(const Draft& draft) {
  const Record& record = draft.record;
  const std::span<const Cell> deletions = record.cells_of(deleted_field);
  for (const std::int64_t snapshot : draft.circumstances.snapshots) {
    if (snapshot < draft.stated + limits::import_time_step) continue;
    const std::int64_t end = snapshot + limits::import_time_step;
    const std::int64_t deleted = last_whole(deletions, std::max(end, record.horizon));
    if (deleted >= draft.time || snapshot <= record.erased) break;
    const auto is_of_then = [&](const Cell& cell) {
      return cell.field != forgotten_field && deleted < cell.time && cell.time < end;
    };
    if (std::ranges::none_of(record.cells(), is_of_then)) return snapshot;
  }
  return std::nullopt;
}

}  // namespace dendro
