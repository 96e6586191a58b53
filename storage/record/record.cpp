#include "storage/record/record.h"

#include <algorithm>

#include "base/bytes.h"
#include "storage/record/fold.h"
#include "storage/record/retraction.h"

namespace dendro {

std::int64_t last_whole(std::span<const Cell> cells, std::int64_t time) {
  std::int64_t found = dawn_of_time;
  for (const Cell& cell : cells) {
    if (!cell.slot.empty() || cell.time > time) break;
    found = cell.time;
  }
  return found;
}

std::span<const Cell> first_field_of(std::span<const Cell> cells) {
  std::size_t size = 1;
  while (size < cells.size() && cells[size].field == cells.front().field) ++size;
  return cells.first(size);
}

std::string tally_slot(std::uint32_t replica, std::int64_t base) {
  std::string slot(1, static_cast<char>(Slot::tally));
  append_big_endian(slot, replica);
  append_big_endian(slot, static_cast<std::uint64_t>(base));
  return slot;
}

bool show_the_same(const Record& a, const Record& b) {
  return std::ranges::equal(a.cells(), b.cells(), [](const Cell& one, const Cell& other) {
    return one.field == other.field && one.time == other.time && one.value == other.value;
  });
}

Record Record::as_of(std::int64_t time) const {
  Record state;
  state.first = first;
  state.horizon = horizon;
  state.cells_.reserve(cells_.size());
  const std::int64_t deleted = last_whole(cells_of(deleted_field), time);
  for (std::span<const Cell> rest = cells_; !rest.empty();) {
    const std::span<const Cell> cells = first_field_of(rest);
    rest = rest.subspan(cells.size());
    if (cells.front().field == forgotten_field) continue;
    const std::int64_t after = cells.front().field == deleted_field ? dawn_of_time : deleted;
    if (const Cell& only = cells.front(); cells.size() == 1 && only.slot.empty() && !only.is_repeat()) {
      if (after < only.time && only.time <= time) state.cells_.push_back(only);
    } else if (const auto cell = fold(cells, after, time, state.kept_)) {
      state.cells_.push_back(*cell);
    }
  }
  return state;
}

std::span<const Cell> Record::cells_of(FieldId field) const {
  const std::span<const Cell> rest(std::ranges::lower_bound(cells_, field, {}, &Cell::field), cells_.end());
  if (rest.empty() || rest[0].field != field) return {};
  if (rest.size() == 1 || rest[1].field != field) return rest.first(1);
  return {rest.begin(), std::ranges::upper_bound(rest, field, {}, &Cell::field)};
}

const Cell* Record::find(FieldId field, std::string_view slot) const {
  const std::span<const Cell> cells = cells_of(field);
  if (cells.empty()) return nullptr;
  if (cells.back().slot == slot) return &cells.back();
  const auto after = std::ranges::upper_bound(cells, slot, {}, &Cell::slot);
  return after != cells.begin() && after[-1].slot == slot ? &after[-1] : nullptr;
}

std::string_view Record::value(FieldId field) const {
  const Cell* const cell = find(field);
  return cell == nullptr ? std::string_view() : cell->value;
}

std::int64_t Record::time_of(FieldId field, std::string_view slot) const {
  const Cell* const cell = find(field, slot);
  return cell == nullptr ? dawn_of_time : cell->time;
}

std::int64_t Record::expires() const {
  return std::abs(std::max(exists() ? integer_of(value(written_field)).value_or(0) : ending().expires, -INT64_MAX));
}

// That of its last deletion, unless an undo has ended it since that was written.
Ending Record::ending() const {
  const Cell* last = find(deleted_field);
  for (const Cell& cell : retractions_of(*this)) {
    if (!cell.value.empty() && (last == nullptr || cell.provenance.born > last->provenance.born)) last = &cell;
  }
  return last == nullptr ? Ending() : Ending::parse(last->value);
}

std::int64_t Record::latest() const {
  std::int64_t time = erased;
  for (const Cell& cell : cells_) time = std::max(time, cell.time);
  return time;
}

std::uint16_t Record::generation() const {
  std::uint16_t highest = 0;
  for (const Cell& cell : cells_) highest = std::max(highest, cell.provenance.generation);
  return highest;
}

std::vector<std::int64_t> Record::versions() const {
  std::vector<std::int64_t> times;
  for (const Cell& cell : cells_) {
    if (cell.field > written_field) break;
    if (!cell.is_repeat()) times.push_back(cell.time);
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

}  // namespace dendro
