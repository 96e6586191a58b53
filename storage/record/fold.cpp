#include "storage/record/fold.h"

#include <algorithm>
#include <map>
#include <set>

namespace dendro {
namespace {

using Changes = std::vector<const Cell*>;

bool is(const Cell* cell, Slot slot) { return cell->slot.front() == static_cast<char>(slot); }

std::string fold_set(std::string_view whole, const Changes& changes) {
  const std::vector<std::string_view> first = terms_of(whole);
  std::set<std::string_view> elements(first.begin(), first.end());
  for (const Cell* const change : changes) {
    if (change->value.empty()) {
      elements.erase(change->slot.substr(1));
    } else {
      elements.insert(change->slot.substr(1));
    }
  }
  return collection_value({elements.begin(), elements.end()});
}

std::string fold_list(std::string_view whole, Changes changes) {
  std::map<std::string_view, std::int64_t> removed;
  for (const Cell* const change : changes) {
    if (is(change, Slot::removed)) removed[change->slot.substr(1)] = change->time;
  }
  std::vector<std::string_view> items = terms_of(whole);
  std::erase_if(items, [&](std::string_view item) { return removed.contains(item); });
  std::ranges::stable_sort(changes, {}, &Cell::time);
  for (const Cell* const change : changes) {
    const auto removal = removed.find(change->value);
    if (is(change, Slot::appended) && (removal == removed.end() || removal->second <= change->time))
      items.push_back(change->value);
  }
  return collection_value(items);
}

// It wraps, as only increments that raced can take it out of range.
std::string fold_counter(std::string_view whole, const Changes& changes) {
  auto total = static_cast<std::uint64_t>(integer_of(whole).value_or(0));
  for (const Cell* const change : changes) total += static_cast<std::uint64_t>(integer_of(change->value).value_or(0));
  return integer_value(static_cast<std::int64_t>(total));
}

// `whole` with the changes from just after `base` up to `until`.
std::optional<Cell> with_changes(std::span<const Cell> cells, const std::optional<Cell>& whole, std::int64_t base,
                                 std::int64_t until, std::forward_list<std::string>& kept) {
  Changes changes;  // The last in each slot.
  for (const Cell& cell : cells) {
    if (cell.slot.empty() || cell.time > until || cell.time <= base) continue;
    if (!changes.empty() && changes.back()->slot == cell.slot) {
      changes.back() = &cell;
    } else if (!is(&cell, Slot::tally) || cell.slot.ends_with(tally_slot(0, base).substr(1 + sizeof(std::uint32_t)))) {
      changes.push_back(&cell);
    }
  }
  if (changes.empty()) return whole;
  const std::string_view value = whole ? whole->value : std::string_view();
  const Cell& last = **std::ranges::max_element(changes, {}, &Cell::time);
  kept.push_front(is(&last, Slot::tally)     ? fold_counter(value, changes)
                  : is(&last, Slot::element) ? fold_set(value, changes)
                                             : fold_list(value, changes));
  return Cell{last.field, {}, last.time, last.source, kept.front(), last.provenance};
}

}  // namespace

std::optional<Cell> fold(std::span<const Cell> cells, std::int64_t after, std::int64_t until,
                         std::forward_list<std::string>& kept) {
  std::optional<Cell> folded;
  std::int64_t base = after;     // The time of the last whole value.
  std::optional<Cell> assigned;  // The last that is no repeat.
  const auto up_to = [&](std::int64_t time) {
    const auto is_new_tally = [&](const Cell& cell) {
      return !cell.slot.empty() && is(&cell, Slot::tally) && base < cell.time && cell.time <= time;
    };
    if (std::ranges::none_of(cells, is_new_tally)) return with_changes(cells, folded, base, time, kept);
    return with_changes(cells, assigned, assigned ? assigned->time : after, time, kept);
  };
  const bool has_changes = !cells.empty() && !cells.back().slot.empty();
  for (const Cell& cell : cells) {
    if (!cell.slot.empty() || cell.time > until) break;
    if (cell.time <= after) continue;
    if (cell.is_repeat() && has_changes) folded = up_to(cell.time);
    if (!cell.is_repeat()) assigned = cell;
    if (!cell.is_repeat() || cell.value != (folded ? folded->value : std::string_view())) folded = cell;
    base = cell.time;
  }
  return has_changes ? up_to(until) : folded;
}

std::int64_t tally_base(const Record& record, FieldId field) {
  std::int64_t base = record.time_of(deleted_field);
  for (const Cell& cell : record.cells_of(field)) {
    if (cell.slot.empty() && !cell.is_repeat()) base = std::max(base, cell.time);
  }
  return base;
}

}  // namespace dendro
