#include "coordinator/tables/forgetting.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/flat.h"
#include "base/limits_tables.h"
#include "coordinator/cluster/control.h"
#include "coordinator/quorum/write.h"
#include "storage/record/field_value.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

constexpr std::int64_t forgetting_interval = std::chrono::nanoseconds(std::chrono::minutes(10)).count();

bool is_in(const Cell& cell, Slot slot) { return cell.slot.starts_with(static_cast<char>(slot)); }

// A removal, and the cells that show nothing because of it.
struct RemovedElement {
  std::int64_t time = 0;
  std::vector<Forgotten> cells;
};

// A removal must stay while it hides a part of the field's whole value, or is part of the history that is kept.
void add_removals(const Record& record, FieldId field, std::vector<RemovedElement>& removals) {
  std::unordered_set<std::string_view> in_whole;
  std::unordered_multimap<std::string_view, const Cell*> appended;
  for (const Cell& cell : record.cells_of(field)) {
    if (cell.slot.empty()) std::ranges::copy(terms_of(cell.value), std::inserter(in_whole, in_whole.end()));
    if (is_in(cell, Slot::appended)) appended.emplace(cell.value, &cell);
  }
  for (const Cell& cell : record.cells_of(field)) {
    const bool removes = is_in(cell, Slot::removed) || (is_in(cell, Slot::element) && cell.value.empty());
    if (!removes || cell.time > record.horizon || in_whole.contains(cell.slot.substr(1))) continue;
    RemovedElement& removal = removals.emplace_back(RemovedElement{cell.time, {Forgotten::up_to(cell)}});
    for (auto [item, end] = appended.equal_range(cell.slot.substr(1)); item != end; ++item) {
      if (item->second->time < cell.time) removal.cells.push_back(Forgotten::up_to(*item->second));
    }
  }
}

// The slot of a cell of `forgotten_field` begins with the cluster's time when it was made.
bool is_recent(const Cell& forgetting, std::int64_t now) {
  return forgetting.slot.size() >= sizeof now &&
         static_cast<std::int64_t>(load_big_endian<std::uint64_t>(forgetting.slot)) > now - forgetting_interval;
}

}  // namespace

std::string plan_forgetting(const Record& record, std::int64_t now, std::uint64_t random) {
  const std::span<const Cell> earlier = record.cells_of(forgotten_field);
  if (record.cells().size() < 2 * limits::removals_remembered ||
      std::ranges::any_of(earlier, [&](const Cell& cell) { return is_recent(cell, now); }))
    return {};
  std::vector<RemovedElement> removals;
  FieldId last = forgotten_field;
  for (const Cell& cell : record.cells()) {
    if (cell.field > last && !cell.slot.empty()) add_removals(record, last = cell.field, removals);
  }

  // The latest removals stay, unless they hide so many items that those alone would fill the record.
  std::ranges::stable_sort(removals, std::greater{}, &RemovedElement::time);
  Flat<Forgotten> list;
  std::size_t hidden = 0;
  for (std::size_t rank = 0; rank < removals.size(); ++rank) {
    const std::vector<Forgotten>& cells = removals[rank].cells;
    hidden += cells.size();
    const bool stays = rank < limits::removals_remembered;
    if (!stays || hidden > 2 * limits::removals_remembered)
      list.insert(list.end(), cells.begin() + (stays ? 1 : 0), cells.end());
  }
  if (list.size() < limits::removals_remembered) return {};
  std::ranges::transform(earlier, std::back_inserter(list), Forgotten::up_to);

  std::string slot;
  for (const std::uint64_t word : {static_cast<std::uint64_t>(now), random}) append_big_endian(slot, word);
  Record forgetting;
  forgetting.first = record.first;
  // With the record's own time, it goes with the record's deletion or expiry.
  forgetting.add({.field = forgotten_field, .slot = slot, .time = record.updated(), .value = list.bytes()});
  return copy_of(forgetting);
}

Task<Status> forget_removals(Coordinator& coordinator, const Key& key, std::string_view record,
                             std::string_view forgetting) {
  const auto topology = coordinator.topology();
  const Document& document = topology->document();
  const auto is_well = [&](const Member& member) { return coordinator.peers.well(member.id); };
  if (document.level < 2 || document.change || !std::ranges::all_of(document.members, is_well)) co_return ok;
  const Keeper::Reports reports = co_await coordinator.control->gather_reports(coordinator);
  const auto is_clean = [&](const auto& report) { return report.second.clean_since.has_value(); };
  if (reports.size() < document.members.size() || !std::ranges::all_of(reports, is_clean)) co_return ok;

  const Quorums everywhere{.w = Quorum::all, .sloppy = false};
  const Write write{.quorums = everywhere};
  CO_TRY(co_await write_back(coordinator, key, record, write));
  co_return co_await write_back(coordinator, key, forgetting, write);
}

}  // namespace dendro
