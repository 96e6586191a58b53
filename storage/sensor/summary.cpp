#include "storage/sensor/summary.h"

#include <array>

namespace dendro {

Summary summarise(std::span<const double> values) {
  // Separate lanes, so that no addition waits for the one before it.
  constexpr std::size_t lanes = 4;
  std::array<double, lanes> min{};
  std::array<double, lanes> max{};
  std::array<double, lanes> sum{};
  Summary total;
  min.fill(total.min);
  max.fill(total.max);
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double value = values[i + lane];
      min[lane] = min[lane] < value ? min[lane] : value;
      max[lane] = max[lane] > value ? max[lane] : value;
      sum[lane] += value;
    }
  }
  if (i > 0) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lanes; ++lane) total.add({i / lanes, min[lane], max[lane], sum[lane]});
  }
  for (const double value : values.subspan(i)) total.add({1, value, value, value});
  return total;
}

}  // namespace dendro
