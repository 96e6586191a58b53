// Which cells a merge drops. Whatever drops a cell also drops all that this cell would, so the order of merges does not
// matter.
#include <algorithm>
#include <unordered_map>

#include "base/flat.h"
#include "storage/record/retraction.h"

namespace dendro {
namespace {

constexpr auto cell_order = [](const Cell& a, const Cell& b) { return comes_before(a, b); };

// The whole values of one field that supersede others, which are those up to the horizon that are no repeats.
class Superseders {
 public:
  Superseders(std::span<const Cell> cells, std::int64_t horizon) : cells_(cells), horizon_(horizon) {}

  // Whether one of them is no earlier than the cell, in time and in generation.
  bool reach(const Cell& cell) {
    if (generation_ != cell.provenance.generation) find_last(cell.provenance.generation);
    return cell.time <= last_;
  }

 private:
  void find_last(std::uint16_t generation) {
    generation_ = generation;
    last_ = dawn_of_time;
    for (const Cell& cell : cells_) {
      if (!cell.slot.empty() || cell.time > horizon_) break;
      if (!cell.is_repeat() && cell.provenance.generation >= generation) last_ = cell.time;
    }
  }

  std::span<const Cell> cells_;
  std::int64_t horizon_;
  int generation_ = -1;
  std::int64_t last_ = dawn_of_time;  // For that generation.
};

// `later` are the cells of its field that follow it.
bool is_superseded_in_slot(const Cell& cell, std::span<const Cell> later, std::int64_t horizon) {
  if (!later.empty() && !comes_before(cell, later.front())) return true;
  for (const Cell& next : later) {
    if (next.slot != cell.slot || (next.time > horizon && !cell.is_repeat())) break;
    if (next.provenance.generation < cell.provenance.generation) continue;
    const std::uint64_t age = static_cast<std::uint64_t>(next.time) - static_cast<std::uint64_t>(cell.time);
    if (next.is_repeat() ? cell.is_repeat() && age > next.provenance.spared : next.time <= horizon) return true;
  }
  return false;
}

}  // namespace

void Record::merge(const Record& other) {
  first = std::min(first, other.first);
  horizon = std::max(horizon, other.horizon);
  erased = std::max(erased, other.erased);
  std::vector<Cell> both;
  both.reserve(cells_.size() + other.cells_.size());
  std::merge(cells_.begin(), cells_.end(), other.cells_.begin(), other.cells_.end(), std::back_inserter(both),
             cell_order);
  cells_ = std::move(both);
  settle();
}

void Record::settle() {
  if (!std::is_sorted(cells_.begin(), cells_.end(), cell_order)) std::ranges::sort(cells_, cell_order);
  drop_retracted();
  drop_superseded();
  drop_forgotten();
}

void Record::drop_retracted() {
  const std::span<const Cell> held = retractions_of(*this);
  if (held.empty()) return;
  const std::vector<Cell> retractions(held.begin(), held.end());
  std::erase_if(cells_, [&](const Cell& cell) { return is_retracted(cell, retractions); });
}

void Record::drop_superseded() {
  Superseders deletions(cells_of(deleted_field), horizon);
  const std::int64_t last_ended = std::max(erased, last_whole(cells_of(deleted_field), end_of_time));
  std::vector<std::size_t> dropped;
  for (std::span<const Cell> rest = cells_; !rest.empty();) {
    const Cell& next = rest.front();
    if ((rest.size() == 1 || rest[1].field != next.field) && next.time > last_ended) {
      rest = rest.subspan(1);
      continue;
    }
    const std::span<const Cell> cells = first_field_of(rest);
    Superseders wholes(cells, horizon);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Cell& cell = cells[i];
      const bool deleted = cell.field != deleted_field && deletions.reach(cell) && !is_retraction(cell);
      if (deleted || cell.time <= erased || is_superseded_in_slot(cell, cells.subspan(i + 1), horizon) ||
          (!cell.slot.empty() && wholes.reach(cell))) {
        dropped.push_back(cells_.size() - rest.size() + i);
      }
    }
    rest = rest.subspan(cells.size());
  }
  if (dropped.empty()) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    if (i - kept == dropped.size() || dropped[i - kept] != i) cells_[kept++] = cells_[i];
  }
  cells_.resize(kept);
}

void Record::drop_forgotten() {
  struct Reach {
    std::int64_t time;
    std::uint16_t generation;
  };
  std::unordered_multimap<std::uint64_t, Reach> reaches;  // By place.
  for (const Cell& cell : cells_of(forgotten_field)) {
    const auto list = Flat<Forgotten>::from_bytes(Forgetting::parse(cell.value).cells);
    if (!list || is_retraction(cell)) continue;
    for (const auto [place, time] : *list) reaches.emplace(place, Reach{time, cell.provenance.generation});
  }
  if (reaches.empty()) return;
  std::erase_if(cells_, [&](const Cell& cell) {
    if (cell.slot.empty()) return false;
    const auto [begin, end] = reaches.equal_range(Forgotten::up_to(cell).place);
    return std::any_of(begin, end, [&](const auto& entry) {
      return cell.time <= entry.second.time && cell.provenance.generation <= entry.second.generation;
    });
  });
}

}  // namespace dendro
