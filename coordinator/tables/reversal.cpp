#include "coordinator/tables/reversal.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "storage/record/retraction.h"

namespace dendro {
namespace {

class Reversal {
 public:
  Reversal(const RecordStep& step, StepCells cells, Draft& draft)
      : step_(step), cells_(std::move(cells)), draft_(draft), record_(draft.record) {
    for (const Cell& cell : record_.cells()) held_.insert(identity_of(cell));
  }

  Status run() {
    if (step_.partial) leave();
    if (is_undone()) return ok;
    if (step_.kind == RecordStep::Kind::creation) {
      reverse_creation();
    } else if (step_.kind == RecordStep::Kind::whole) {
      reverse_whole();
    } else if (step_.kind == RecordStep::Kind::fields) {
      reverse_fields();
    } else {
      reverse_repeats();
    }
    return write();
  }

 private:
  using Place = std::pair<FieldId, std::string_view>;  // A field, and one of its slots or none.

  struct Fingerprints {
    std::uint64_t before;
    std::uint64_t after;
    std::uint64_t now;
  };

  void leave() { draft_.outcome.effect.left = 1; }
  bool holds(const Cell& cell) const { return held_.contains(identity_of(cell)); }

  // True if it has been undone, and perhaps the steps before it too, and the record has had no later write.
  bool is_undone() const {
    const std::span<const Cell> added = cells_.added.cells();
    const auto is_out = [&](const Cell& cell) { return !holds(cell) && is_retracted(cell, retractions_of(record_)); };
    return !added.empty() && record_.updated() < cells_.added.latest() && std::ranges::all_of(added, is_out);
  }

  bool may_write(FieldId id) const {
    const Field* const field = draft_.table.find(id);
    const FieldGroups& writable = draft_.options.writable;
    return field == nullptr ? id != deleted_field || writable.all : draft_.table.covers(writable, *field);
  }
  bool may_write_all(const Record& cells) const {
    return std::ranges::all_of(cells.cells(), [&](const Cell& cell) { return may_write(cell.field); });
  }

  void take_out(const Cell& cell) {
    const bool is_gone = cell.time <= record_.erased || is_retracted(cell, retractions_of(record_));
    if (holds(cell) || !is_gone) taken_out_.push_back(cell);
  }
  void put_back(const Cell& cell) {
    if (!holds(cell) && cell.time > record_.erased) put_back_.push_back(cell);
  }

  // Reverses the step in the cells that `part_of` picks from a record. False if those have changed since.
  template <class Part>
  bool reverse_cells(const Fingerprints& prints, Part part_of) {
    if (prints.now != prints.after && prints.now != prints.before) return false;
    for (const Cell& cell : part_of(cells_.added)) take_out(cell);
    if (prints.now != prints.after) return true;
    for (const Cell& cell : part_of(cells_.dropped)) put_back(cell);
    // What the step left in the history may have dropped out of that since.
    for (const Cell& cell : part_of(cells_.before)) {
      if (cell.time <= record_.horizon) put_back(cell);
    }
    return true;
  }

  void reverse_creation() {
    const bool is_void = std::ranges::all_of(record_.cells(), is_retraction);
    if (!is_void && (whole_fingerprint(record_) != step_.fingerprint || !may_write_all(record_))) return leave();
    as_whole_ = true;
    if (is_void) return take_out({.time = step_.latest, .provenance = {.generation = step_.generation}});
    std::ranges::remove_copy_if(record_.cells(), std::back_inserter(taken_out_), is_retraction);
  }

  void reverse_whole() {
    if (!may_write_all(cells_.added) || !may_write_all(cells_.dropped)) return leave();
    as_whole_ = true;
    if (record_.cells().empty() && !cells_.after.exists() && cells_.before.exists()) return bring_back();
    const Fingerprints prints{whole_fingerprint(cells_.before), whole_fingerprint(cells_.after),
                              whole_fingerprint(record_)};
    if (!reverse_cells(prints, [](const Record& record) { return record.cells(); })) leave();
  }

  // The deletion has been forgotten. The old times are kept unless its erasure, which hides them, is still there.
  void bring_back() {
    const std::int64_t end = cells_.before.expires();
    if (end != 0 && end <= draft_.circumstances.now) return;
    if (record_.erased == dawn_of_time) {
      for (const Cell& cell : cells_.before.cells()) put_back(cell);
      return;
    }
    const Record state = cells_.before.as_of(end_of_time);
    for (Cell cell : state.cells()) {
      cell.time = record_.erased + 1;
      cell.value = draft_.delta.keep(std::string(cell.value));
      if (cell.field != deleted_field) put_back(cell);
    }
  }

  // A field whose whole value the step changed is one place. Otherwise each of its slots is, as those commute.
  std::set<Place> changed_places() const {
    std::set<Place> places;
    for (const Record* const cells : {&cells_.added, &cells_.dropped}) {
      for (const Cell& cell : cells->cells()) {
        const bool whole = cells_.added.find(cell.field) != nullptr || cells_.dropped.find(cell.field) != nullptr;
        places.emplace(cell.field, whole ? std::string_view() : cell.slot);
      }
    }
    return places;
  }

  // False if the step only repeated the value there, or let old history go.
  bool is_edited(const Place& place) const {
    const auto& [field, slot] = place;
    const std::span<const Cell> added = cells_at(cells_.added, place);
    if (!added.empty()) return !std::ranges::all_of(added, &Cell::is_repeat);
    return fingerprint(cells_.before, field, slot) != fingerprint(cells_.after, field, slot);
  }

  static std::span<const Cell> cells_at(const Record& record, const Place& place) {
    const std::span<const Cell> cells = record.cells_of(place.first);
    if (place.second.empty()) return cells;
    return {std::ranges::lower_bound(cells, place.second, {}, &Cell::slot),
            std::ranges::upper_bound(cells, place.second, {}, &Cell::slot)};
  }

  // False if it has changed since.
  bool reverse_place(const Place& place) {
    const auto of = [&](const Record& record) { return fingerprint(record, place.first, place.second); };
    return reverse_cells({of(cells_.before), of(cells_.after), of(record_)},
                         [&](const Record& record) { return cells_at(record, place); });
  }

  void reverse_fields() {
    if (cells_.after.exists() && !record_.exists()) return leave();
    const std::set<Place> places = changed_places();
    for (const Place& place : places) {
      if (place.first > first_field && !(may_write(place.first) && reverse_place(place)) && is_edited(place)) leave();
    }
    // The record's own fields and its id tell of the write as a whole, so they stay while any of that does.
    if (draft_.outcome.effect.left > 0) return;
    for (const Place& place : places) {
      if (place.first > first_field || place.first == deleted_field || place.first == forgotten_field) continue;
      if (reverse_place(place)) continue;
      for (const Cell& cell : cells_at(cells_.added, place)) {
        if (holds(cell)) take_out(cell);
      }
    }
  }

  // The time of the field's last whole value up to the horizon that is no repeat.
  std::int64_t last_change(FieldId field) const {
    std::int64_t time = dawn_of_time;
    for (const Cell& cell : record_.cells_of(field)) {
      if (cell.slot.empty() && !cell.is_repeat() && cell.time <= record_.horizon) time = cell.time;
    }
    return time;
  }

  // A repeat is put back with the value that its field had then, so that it changes nothing that shows.
  void reverse_repeats() {
    if (!may_write_all(cells_.added) || !may_write_all(cells_.dropped)) return;
    for (const Cell& cell : cells_.added.cells()) take_out(cell);
    std::map<std::int64_t, Record> states;
    for (Cell cell : cells_.dropped.cells()) {
      if (!states.contains(cell.time)) states.emplace(cell.time, record_.as_of(cell.time));
      const Record& state = states.at(cell.time);
      cell.value = draft_.delta.keep(std::string(state.value(cell.field)));
      const bool is_superseded = cell.time < last_change(cell.field);
      if (!is_superseded && cell.time > record_.time_of(deleted_field) && record_.exists()) put_back(cell);
    }
  }

  Status write() {
    if (taken_out_.empty() && put_back_.empty()) return ok;
    std::uint16_t generation = record_.generation();
    for (const Cell& cell : taken_out_) generation = std::max(generation, cell.provenance.generation);
    for (const Cell& cell : put_back_) generation = std::max(generation, cell.provenance.generation);
    if (generation++ == UINT16_MAX) return error(Errc::too_large, "the record has been undone too often");

    const Record retractions = retract(generation);
    std::unordered_set<std::uint64_t> leaving;
    for (const Cell& cell : taken_out_) leaving.insert(identity_of(cell));
    for (const Cell& cell : record_.cells()) {
      if (is_retracted(cell, retractions.cells()) && !leaving.contains(identity_of(cell))) put_back_.push_back(cell);
    }
    Record& delta = draft_.delta;
    for (const Cell& cell : retractions.cells()) delta.add(cell);
    for (Cell cell : put_back_) {
      cell.provenance.generation = generation;
      delta.add(cell);
    }
    for (const Cell& cell : delta.cells()) delta.first = std::min(delta.first, cell.time);
    return ok;
  }

  Record retract(std::uint16_t generation) {
    std::map<Place, std::int64_t> times;
    for (const Cell& cell : taken_out_) {
      std::int64_t& time =
          times.try_emplace(as_whole_ ? Place() : Place(cell.field, cell.slot), cell.time).first->second;
      time = std::max(time, cell.time);
    }
    const bool ends = as_whole_ && !cells_.before.exists();
    Record retractions;
    for (const auto& [place, time] : times) {
      retractions.add({.field = forgotten_field,
                       .slot = draft_.delta.keep(retraction_slot(place.first, place.second)),
                       .time = time,
                       .value = ends ? draft_.ending() : std::string_view(),
                       .provenance = {.born = generation, .generation = generation}});
    }
    retractions.settle();
    return retractions;
  }

  const RecordStep& step_;
  StepCells cells_;
  Draft& draft_;
  const Record& record_;
  std::unordered_set<std::uint64_t> held_;  // The identities of its cells.
  bool as_whole_ = false;
  std::vector<Cell> taken_out_;
  std::vector<Cell> put_back_;
};

}  // namespace

Status reverse_step(const RecordStep& step, Draft& draft) {
  TRY_ASSIGN(StepCells cells, StepCells::of(step, draft.record));
  return Reversal(step, std::move(cells), draft).run();
}

}  // namespace dendro
