#include "coordinator/tables/forgetting.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/flat.h"
#include "base/limits_tables.h"
#include "coordinator/cluster/control.h"
#include "coordinator/quorum/write.h"
#include "coordinator/tables/draft.h"
#include "coordinator/tables/removal_trace.h"
#include "coordinator/tables/rules.h"
#include "storage/record/field_value.h"
#include "storage/record/record_value.h"
#include "storage/record/retraction.h"

namespace dendro {
namespace {

constexpr std::int64_t longest_delivery = std::chrono::nanoseconds(std::chrono::minutes(10)).count();

bool is_in(const Cell& cell, Slot slot) { return cell.slot.starts_with(static_cast<char>(slot)); }

// A large cell counts as several.
std::size_t weight_of(const Cell& cell) { return 1 + (cell.slot.size() + cell.value.size()) / limits::removal_bytes; }

// A removal, and the items of a list that show nothing because of it.
struct RemovedElement {
  const Cell* removal = nullptr;
  std::vector<const Cell*> items;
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
    RemovedElement& removed = removals.emplace_back(RemovedElement{&cell});
    for (auto [item, end] = appended.equal_range(cell.slot.substr(1)); item != end; ++item) {
      if (item->second->time < cell.time) removed.items.push_back(item->second);
    }
  }
}

// The slot of a cell of `forgotten_field` begins with the cluster's time when it was made.
bool is_recent(const Cell& forgetting, std::int64_t now) {
  return forgetting.slot.size() >= sizeof now &&
         static_cast<std::int64_t>(load_big_endian<std::uint64_t>(forgetting.slot)) > now - longest_delivery;
}

}  // namespace

std::string plan_forgetting(const Record& record, std::int64_t now, std::uint64_t random) {
  std::size_t weight = 0;
  for (const Cell& cell : record.cells()) weight += weight_of(cell);
  if (weight < 2 * limits::removals_remembered) return {};
  std::vector<RemovedElement> removals;
  FieldId last = forgotten_field;
  for (const Cell& cell : record.cells()) {
    if (cell.field > last && !cell.slot.empty()) add_removals(record, last = cell.field, removals);
  }

  // The latest removals stay, unless they hide so many items that those alone would fill the record.
  std::ranges::stable_sort(removals, std::greater{}, [](const RemovedElement& each) { return each.removal->time; });
  Flat<Forgotten> list;
  RemovalTrace trace;
  std::size_t forgotten = 0;
  const auto forget = [&](const Cell* cell) {
    list.push_back(Forgotten::up_to(*cell));
    forgotten += weight_of(*cell);
  };
  std::size_t of_removals = 0;
  std::size_t of_items = 0;
  for (const auto& [removal, items] : removals) {
    of_removals += weight_of(*removal);
    for (const Cell* const item : items) of_items += weight_of(*item);
    const bool stays = of_removals <= limits::removals_remembered;
    if (!stays) {
      forget(removal);
      trace.add(list.back());
    }
    if (!stays || of_items > limits::removals_remembered) std::ranges::for_each(items, forget);
  }
  if (forgotten < limits::removals_remembered) return {};
  for (const Cell& earlier : record.cells_of(forgotten_field)) {
    if (is_retraction(earlier) || is_recent(earlier, now)) continue;
    forget(&earlier);
    trace.merge(Forgetting::parse(earlier.value).trace);
  }

  std::string slot;
  for (const std::uint64_t word : {static_cast<std::uint64_t>(now), random}) append_big_endian(slot, word);
  const std::string value = Forgetting{list.bytes(), trace.encode()}.encode();
  Record forgetting;
  forgetting.first = record.first;
  // With the record's own time, it goes with the record's deletion or expiry.
  forgetting.add({.field = forgotten_field,
                  .slot = slot,
                  .time = record.updated(),
                  .value = value,
                  .provenance = {.generation = record.generation()}});
  return copy_of(forgetting);
}

Status check_not_forgotten(const Record& record, const Field& field, const FieldEdit& edit, std::int64_t time) {
  const std::span<const Cell> forgettings = record.cells_of(forgotten_field);
  const bool adds = edit.verb == FieldEdit::Verb::add || edit.verb == FieldEdit::Verb::assign;
  const bool is_set = field.type == FieldType::set;
  const bool is_late = time <= record.updated() && time > record.time_of(field.id);
  if (forgettings.empty() || !adds || !is_late || (!is_set && field.type != FieldType::list)) return ok;
  for (const std::string_view element : terms_of(edit.value)) {
    const std::string slot = slot_of(is_set ? Slot::element : Slot::removed, element);
    const Forgotten addition = Forgotten::up_to({.field = field.id, .slot = slot, .time = time});
    const auto suspects = [&](const Cell& cell) {
      return RemovalTrace::suspects(Forgetting::parse(cell.value).trace, addition);
    };
    if (record.time_of(field.id, slot) > time || std::ranges::none_of(forgettings, suspects)) continue;
    return Error{Errc::conflict, refuse_field(field.name,
                                              "the change is dated before removals that the record has forgotten, and "
                                              "may undo one of them; give it a later time, or none")
                                     .message};
  }
  return ok;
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
