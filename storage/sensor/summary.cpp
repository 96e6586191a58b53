#include "storage/sensor/summary.h"

#include "base/vectorised.h"

#include <cstring>

namespace dendro {

DENDRO_VECTORISED Summary summarise(std::span<const double> values) {
  // As many lanes on every processor, so that a sum is rounded alike.
  constexpr std::size_t lanes = 4;
  using Lanes [[gnu::vector_size(lanes * sizeof(double))]] = double;
  Summary total;
  Lanes sum{};
  Lanes min = sum + total.min;
  Lanes max = sum + total.max;
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    Lanes some;
    std::memcpy(&some, &values[i], sizeof some);
    min = min < some ? min : some;
    max = max > some ? max : some;
    sum += some;
  }
  if (i > 0) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lanes; ++lane) total.add({i / lanes, min[lane], max[lane], sum[lane]});
  }
  for (const double value : values.subspan(i)) total.add({1, value, value, value});
  return total;
}

}  // namespace dendro
