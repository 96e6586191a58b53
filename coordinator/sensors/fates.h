// What becomes of each reading of a delivery, going by what the replicas hold at its instants. Pure functions.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "storage/sensor/run.h"

namespace dendro {

// A reading that holds an instant against the one that was delivered.
struct Holder {
  double value = 0;
  std::uint32_t flags = 0;
  const Mark* mark = nullptr;
};

// Whether a line that ended in the first reading may have gone on to give the second, as "1" does to "19.67".
bool is_longer_form(const Holder& cut, double value, std::uint32_t flags);

// Each member is empty while all readings are new.
struct Fates {
  std::vector<bool> duplicate;
  std::vector<const Mark*> held;  // Of what is stored at each instant, if anything. The duplicate's, if it is one.
  std::unique_ptr<std::deque<Mark>> marks;  // What all those point to.
  std::map<std::uint32_t, Holder> contradicted;
  std::vector<bool> corrected;        // Replaced on purpose, and so neither stored again nor a conflict.
  std::vector<FormerValues> formers;  // Of those that take the place of another.
  // What the replicas know to be removed. One that missed it still reports what that removed.
  DayFacts removals;

  // Each answer is an encoded Overlap.
  static Result<Fates> weigh(const std::vector<std::string>& answers, const Readings& delivered);
  // Finds those that are corrected.
  void spare_corrections(const Readings& delivered);
  bool is_stored(std::uint32_t reading) const {
    return !contradicted.contains(reading) && (corrected.empty() || !corrected[reading]);
  }
};

// What a correction of `span` is to remember: the hours of `held` in which it leaves an instant of `vanished` empty,
// and what earlier corrections have remembered there.
std::vector<Superseded> superseded_in(TimeSpan span, const Run& held, const Run& vanished, const DayFacts& facts,
                                      Generation generation);

}  // namespace dendro
