#include "storage/sensor/readings.h"

#include <cmath>
#include <functional>
#include <limits>

#include "base/vectorised.h"

namespace dendro {
namespace {

// Without an early exit, which would keep it from being vectorised.
template <class Order>
bool all_in(std::span<const Nanos> times, Order order) {
  std::size_t out_of_order = 0;
  for (std::size_t i = 1; i < times.size(); ++i) out_of_order += order(times[i - 1], times[i]) ? 0 : 1;
  return out_of_order == 0;
}

}  // namespace

DENDRO_VECTORISED bool never_decrease(std::span<const Nanos> times) { return all_in(times, std::less_equal()); }
DENDRO_VECTORISED bool increase(std::span<const Nanos> times) { return all_in(times, std::less()); }

DENDRO_VECTORISED bool are_finite(std::span<const double> values) {
  std::size_t finite = 0;
  for (const double value : values) finite += std::fabs(value) <= std::numeric_limits<double>::max() ? 1 : 0;
  return finite == values.size();
}

}  // namespace dendro
