// What a query can ask of a bucket beyond its Summary. It is never stored, so it takes the readings themselves.
#pragma once

#include <span>

#include "storage/sensor/summary.h"

namespace dendro {

enum class DetailLevel : std::uint8_t { none, plain, with_energy };

struct Detail {
  double first = 0;
  double last = 0;
  Nanos min_time = 0;  // The earliest, of several.
  Nanos max_time = 0;
  // These two are scaled so that they cannot overflow: the squares of the values over the largest size among them,
  // and the powers of decibels over that of the maximum.
  double squares = 0;
  double energy = 0;

  // `summary` is of the same readings, of which there is at least one.
  static Detail of(std::span<const Nanos> times, std::span<const double> values, const Summary& summary,
                   DetailLevel level);
  // Takes in later readings. `mine` is the summary before them.
  void add(const Summary& mine, const Detail& later, const Summary& theirs);
  double rms(const Summary& summary) const;
  double leq(const Summary& summary) const;
};

}  // namespace dendro
