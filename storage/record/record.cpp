#include "storage/record/record.h"

#include <algorithm>
#include <unordered_map>

#include "base/bytes.h"
#include "base/flat.h"
#include "base/varint.h"
#include "storage/record/fold.h"

namespace dendro {
namespace {

using Stamp = std::pair<std::int64_t, std::string_view>;

bool before(const Cell& a, const Cell& b) { return a.order() < b.order(); }

// The time of the last whole value among one field's cells that is no later than `time`.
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

std::uint64_t bits_of(std::int64_t time) { return static_cast<std::uint64_t>(time); }

}  // namespace

std::string tally_slot(std::uint32_t replica, std::int64_t base) {
  std::string slot(1, static_cast<char>(Slot::tally));
  append_big_endian(slot, replica);
  append_big_endian(slot, bits_of(base));
  return slot;
}

Forgetting Forgetting::parse(std::string_view value) {
  ByteReader in(value);
  return {.cells = in.counted(), .trace = in.counted()};
}

std::string Forgetting::encode() const {
  std::string value;
  put_counted(value, cells);
  put_counted(value, trace);
  return value;
}

// Times are differences that wrap, so that those which are equal, or stand for never, take a byte.
std::string Record::encode() const {
  std::vector<Stamp> stamps;
  std::size_t size = 64;
  for (const Cell& cell : cells_) {
    if (stamps.empty() || stamps.back() != Stamp(cell.time, cell.source)) stamps.emplace_back(cell.time, cell.source);
    size += cell.slot.size() + cell.value.size() + 5;
  }
  std::ranges::sort(stamps);
  stamps.erase(std::unique(stamps.begin(), stamps.end()), stamps.end());

  std::string out;
  out.reserve(size);
  put_varint(out, bits_of(first));
  put_varint(out, bits_of(horizon) - bits_of(first));
  put_varint(out, bits_of(erased) - bits_of(dawn_of_time));
  put_varint(out, stamps.size());
  std::int64_t last_time = first;
  for (const auto& [time, source] : stamps) {
    put_varint(out, bits_of(time) - bits_of(std::exchange(last_time, time)));
    put_counted(out, source);
  }
  FieldId last_field = 0;
  for (const Cell& cell : cells_) {
    const std::size_t stamp =
        stamps.size() == 1 ? 0 : std::ranges::lower_bound(stamps, Stamp(cell.time, cell.source)) - stamps.begin();
    put_varint(out, cell.field - std::exchange(last_field, cell.field));
    put_varint(out, 2 * stamp + (cell.slot.empty() ? 0 : 1));
    if (!cell.slot.empty()) put_counted(out, cell.slot);
    put_counted(out, cell.value);
  }
  return out;
}

Result<Record> Record::parse(std::string_view bytes) {
  Record record;
  if (bytes.empty()) return record;
  ByteReader in(bytes);
  record.first = static_cast<std::int64_t>(in.varint());
  record.horizon = static_cast<std::int64_t>(in.varint() + bits_of(record.first));
  record.erased = static_cast<std::int64_t>(in.varint() + bits_of(dawn_of_time));
  std::vector<Stamp> stamps;
  std::uint64_t time = bits_of(record.first);
  for (std::uint64_t left = in.varint(); left > 0 && !in.failed(); --left) {
    time += in.varint();
    stamps.emplace_back(static_cast<std::int64_t>(time), in.counted());
  }
  constexpr std::size_t usual_cell_bytes = 8;
  record.cells_.reserve(bytes.size() / usual_cell_bytes);
  for (std::uint64_t field = 0; !in.failed() && !in.finished();) {
    field += in.varint();
    const std::uint64_t stamp = in.varint();
    const std::string_view slot = stamp % 2 == 1 ? in.counted() : std::string_view();
    in.require(field <= UINT16_MAX && stamp / 2 < stamps.size());
    if (in.failed()) break;
    const Cell cell{static_cast<FieldId>(field), slot, stamps[stamp / 2].first, stamps[stamp / 2].second, in.counted()};
    in.require(record.cells_.empty() || before(record.cells_.back(), cell));
    record.cells_.push_back(cell);
  }
  if (in.failed()) return error(Errc::corrupt, "malformed record");
  return record;
}

void Record::merge(const Record& other) {
  first = std::min(first, other.first);
  horizon = std::max(horizon, other.horizon);
  erased = std::max(erased, other.erased);
  std::vector<Cell> both;
  both.reserve(cells_.size() + other.cells_.size());
  std::merge(cells_.begin(), cells_.end(), other.cells_.begin(), other.cells_.end(), std::back_inserter(both), before);
  cells_ = std::move(both);
  settle();
}

void Record::settle() {
  if (!std::is_sorted(cells_.begin(), cells_.end(), before)) std::ranges::sort(cells_, before);
  const std::int64_t deleted = last_whole(cells_of(deleted_field), horizon);
  std::size_t kept = 0;
  for (std::span<const Cell> rest = cells_; !rest.empty();) {
    const std::span<const Cell> cells = first_field_of(rest);
    rest = rest.subspan(cells.size());
    const std::int64_t whole = last_whole(cells, horizon);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Cell& cell = cells[i];
      const Cell* const next = i + 1 < cells.size() && cells[i + 1].slot == cell.slot ? &cells[i + 1] : nullptr;
      const bool superseded = (next != nullptr && (next->time <= horizon || !before(cell, *next))) ||
                              (!cell.slot.empty() && cell.time <= whole);
      const bool gone = cell.time <= erased || (cell.field != deleted_field && cell.time <= deleted);
      if (!superseded && !gone) cells_[kept++] = cell;
    }
  }
  cells_.resize(kept);
  drop_forgotten();
}

void Record::drop_forgotten() {
  std::unordered_map<std::uint64_t, std::int64_t> times;  // By place.
  for (const Cell& cell : cells_of(forgotten_field)) {
    const auto list = Flat<Forgotten>::from_bytes(Forgetting::parse(cell.value).cells);
    if (!list) continue;
    for (const auto [place, time] : *list) {
      std::int64_t& latest = times.try_emplace(place, time).first->second;
      latest = std::max(latest, time);
    }
  }
  if (times.empty()) return;
  std::erase_if(cells_, [&](const Cell& cell) {
    const auto found = cell.slot.empty() ? times.end() : times.find(Forgotten::up_to(cell).place);
    return found != times.end() && cell.time <= found->second;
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
    if (const Cell& only = cells.front(); cells.size() == 1 && only.slot.empty()) {
      if (after < only.time && only.time <= time) state.cells_.push_back(only);
    } else if (const auto cell = fold(cells, after, time, state.kept_)) {
      state.cells_.push_back(*cell);
    }
  }
  return state;
}

std::span<const Cell> Record::cells_of(FieldId field) const {
  const auto begin = std::ranges::lower_bound(cells_, field, {}, &Cell::field);
  return {begin, std::ranges::upper_bound(cells_, field, {}, &Cell::field)};
}

const Cell* Record::find(FieldId field, std::string_view slot) const {
  const auto after = std::partition_point(cells_.begin(), cells_.end(), [&](const Cell& cell) {
    return cell.field < field || (cell.field == field && cell.slot <= slot);
  });
  return after != cells_.begin() && after[-1].field == field && after[-1].slot == slot ? &after[-1] : nullptr;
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
  return std::abs(std::max(integer_of(value(exists() ? written_field : deleted_field)).value_or(0), -INT64_MAX));
}

std::vector<std::int64_t> Record::versions() const {
  std::vector<std::int64_t> times;
  for (const Cell& cell : cells_) {
    if (cell.field > written_field) break;
    times.push_back(cell.time);
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

}  // namespace dendro
