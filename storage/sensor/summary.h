#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "base/msgpack.h"
#include "storage/sensor/readings.h"

namespace dendro {

struct Summary {
  std::uint64_t count = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;
  DENDRO_FIELDS(count, min, max, sum)

  void add(const Summary& other) {
    count += other.count;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    sum += other.sum;
  }
};

Summary summarise(std::span<const double> values);

// One row of a reduced answer.
struct Bucket {
  Nanos start = 0;
  Summary summary;
  DENDRO_FIELDS(start, summary)
};

}  // namespace dendro
