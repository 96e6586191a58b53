#pragma once

#include <algorithm>
#include <vector>

#include "storage/sensor/day_facts.h"

namespace dendro {

// A mark for each of some readings. Neighbours nearly always have the same, so it holds stretches of them.
class MarkColumn {
 public:
  bool operator==(const MarkColumn&) const = default;

  std::size_t size() const { return stretches_.empty() ? 0 : stretches_.back().end; }
  std::size_t memory() const { return stretches_.capacity() * sizeof(Stretch); }
  const Mark& operator[](std::size_t index) const { return stretch_at(index)->mark; }

  void append(const Mark& mark, std::size_t count = 1) {
    if (count == 0) return;
    if (stretches_.empty() || stretches_.back().mark != mark) stretches_.push_back({size(), mark});
    stretches_.back().end += count;
  }

  void truncate(std::size_t count) {
    stretches_.erase(count == 0 ? stretches_.begin() : stretch_at(count - 1) + 1, stretches_.end());
    if (count > 0) stretches_.back().end = count;
  }

  // Calls `visit` with the start, the end and the mark of each stretch within [begin, end).
  template <class Visit>
  void for_each(std::size_t begin, std::size_t end, Visit visit) const {
    for (auto stretch = stretch_at(begin); begin < end; begin = stretch++->end)
      visit(begin, std::min(end, stretch->end), stretch->mark);
  }

 private:
  struct Stretch {
    std::size_t end = 0;
    Mark mark;
    bool operator==(const Stretch&) const = default;
  };

  std::vector<Stretch>::const_iterator stretch_at(std::size_t index) const {
    return std::ranges::upper_bound(stretches_, index, {}, &Stretch::end);
  }

  std::vector<Stretch> stretches_;
};

}  // namespace dendro
