#include "storage/sensor/sequence.h"

#include <boost/integer/common_factor_rt.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/vectorised.h"
#include "storage/sensor/numbers.h"

namespace dendro {
namespace {

using Items = std::span<const std::uint64_t>;

// Predictors 0 to 6 are moving averages that give the newest item a weight of 2^-predictor, so 0 is a plain delta.
constexpr unsigned second_order = 7;
constexpr unsigned linear = 8;  // Every step is the same, and there are no residuals.

constexpr std::uint64_t signed_shift(std::uint64_t value, unsigned bits) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value) >> bits);
}

// The sum of all residuals so far, times the weight, is the moving average itself.
struct MovingAverage {
  unsigned shift;
  std::uint64_t step;
  std::uint64_t line = step;
  std::uint64_t residuals = 0;
  std::uint64_t predict() const { return line + signed_shift(residuals, shift); }
  void learn(std::uint64_t residual) {
    residuals += residual;
    line += step;
  }
};

struct SecondOrder {
  std::uint64_t step;
  std::uint64_t next = step;
  std::uint64_t predict() const { return next; }
  void learn(std::uint64_t residual) {
    step += residual;
    next += residual + step;
  }
};

// Calls `action` with a predictor that has seen one item, zero.
template <class Action>
void with_predictor(unsigned predictor, std::uint64_t step, Action action) {
  predictor == second_order ? action(SecondOrder{step}) : action(MovingAverage{predictor, step});
}

// The greatest common divisor of the steps. Requires a step that is not zero.
std::uint64_t common_divisor(Items items) {
  std::uint64_t divisor = 0;
  for (std::size_t i = 1; i < items.size() && divisor != 1; ++i) {
    const std::uint64_t step = items[i] - items[i - 1];
    const std::uint64_t size = std::min(step, 0 - step);
    if (size == divisor || (divisor != 0 && size % divisor == 0)) continue;
    divisor = boost::integer::gcd(divisor, size);
  }
  return divisor;
}

// Each item's distance from the first, in units of the divisor. An exact division is a shift and a multiplication.
DENDRO_VECTORISED void scale_down(Items items, std::uint64_t divisor, std::span<std::uint64_t> scaled) {
  if (const std::uint64_t first = items[0]; divisor == 1) {
    for (std::size_t i = 0; i < items.size(); ++i) scaled[i] = items[i] - first;
    return;
  }
  const auto twos = static_cast<unsigned>(std::countr_zero(divisor));
  const std::uint64_t odd = divisor >> twos;
  std::uint64_t inverse = odd;  // Modulo 2^64, by Newton's method.
  while (odd * inverse != 1) inverse *= 2 - odd * inverse;
  std::uint64_t distance = 0;
  scaled[0] = 0;
  for (std::size_t i = 1; i < items.size(); ++i) {
    distance += signed_shift(items[i] - items[i - 1], twos) * inverse;
    scaled[i] = distance;
  }
}

std::uint64_t median_step(Items items) {
  Scratch<std::uint64_t> steps(std::min<std::size_t>(items.size() - 1, 255));
  const std::size_t stride = (items.size() - 1) / steps.size();
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = items[i * stride + 1] - items[i * stride];
  std::uint64_t* middle = steps.data() + steps.size() / 2;
  std::nth_element(steps.data(), middle, steps.data() + steps.size());
  return *middle;
}

// Tries each predictor on a few stretches, and takes the one whose residuals have the fewest bits.
DENDRO_VECTORISED unsigned choose_predictor(Items items, std::uint64_t step) {
  constexpr std::size_t stretch = 192;
  constexpr std::size_t stretches = 6;
  if (items.size() < 16) return 0;
  const std::size_t stride = std::max(items.size() / stretches, 4 * stretch);
  std::array<std::uint64_t, linear> cost{};
  for (std::size_t begin = 0; begin < items.size(); begin += stride) {
    const Items sample = items.subspan(begin, std::min(stretch, items.size() - begin));
    for (unsigned predictor = 0; predictor < cost.size(); ++predictor) {
      with_predictor(predictor, step, [&](auto model) {
        std::uint64_t bits = 0;
        for (const std::uint64_t item : sample.subspan(1)) {
          const std::uint64_t residual = item - sample[0] - model.predict();
          model.learn(residual);
          // A float's bits are its logarithm, near enough.
          const auto size = static_cast<std::int64_t>(std::min(residual, 0 - residual) & INT64_MAX);
          bits += std::bit_cast<std::uint32_t>(static_cast<float>(size) + 1);
        }
        cost[predictor] += bits;
      });
    }
  }
  return static_cast<unsigned>(std::min_element(cost.begin(), cost.end()) - cost.begin());
}

DENDRO_VECTORISED bool is_linear(Items items, std::uint64_t step) {
  if (items.back() - items.front() != step * (items.size() - 1)) return false;
  std::uint64_t deviations = 0;
  for (std::size_t i = 1; i < items.size(); ++i) deviations |= items[i] - items[i - 1] - step;
  return deviations == 0;
}

DENDRO_VECTORISED void fill_linear(std::span<std::uint64_t> items, std::uint64_t before, std::uint64_t step) {
  for (std::uint64_t& item : items) item = before += step;
}

DENDRO_VECTORISED void to_residuals(std::span<std::uint64_t> items, unsigned predictor, std::uint64_t step) {
  with_predictor(predictor, step, [items](auto model) {
    for (std::uint64_t& item : items) {
      const std::uint64_t residual = item - model.predict();
      model.learn(residual);
      item = zigzag(residual);
    }
  });
}

// Only the middle step needs each item before the next. A block stays in the fastest cache through all three.
DENDRO_VECTORISED void from_residuals(std::span<std::uint64_t> items, unsigned predictor, std::uint64_t step,
                                      std::uint64_t first, std::uint64_t divisor) {
  with_predictor(predictor, step, [=](auto model) {
    constexpr std::size_t block_items = 1024;
    for (std::size_t begin = 0; begin < items.size(); begin += block_items) {
      const std::span<std::uint64_t> block = items.subspan(begin, std::min(block_items, items.size() - begin));
      for (std::uint64_t& item : block) item = unzigzag(item);
#pragma GCC unroll 4
      for (std::uint64_t& item : block) model.learn(std::exchange(item, model.predict() + item));
      for (std::uint64_t& item : block) item = first + item * divisor;
    }
  });
}

}  // namespace

void put_sequence(std::string& out, Items items, Trend trend) {
  if (items.size() == 1) return;
  const std::uint64_t first_step = items[1] - items[0];
  if (is_linear(items, first_step)) {
    put_varint(out, linear);
    put_varint(out, zigzag(first_step));
    return;
  }

  const std::uint64_t divisor = common_divisor(items);
  Scratch<std::uint64_t> scaled(items.size());
  scale_down(items, divisor, scaled);
  const std::uint64_t step = trend == Trend::stepping ? median_step(scaled) : 0;
  const unsigned predictor = choose_predictor(scaled, step);
  const std::span<std::uint64_t> rest(scaled.data() + 1, scaled.size() - 1);
  to_residuals(rest, predictor, step);
  put_varint(out, predictor);
  put_varint(out, zigzag(step));
  put_varint(out, divisor);
  put_numbers(out, rest);
}

void take_sequence(ByteReader& in, std::uint64_t first, std::span<std::uint64_t> items) {
  items[0] = first;
  const std::span<std::uint64_t> rest = items.subspan(1);
  if (rest.empty()) return;
  const auto predictor = static_cast<unsigned>(in.varint_up_to(linear));
  const std::uint64_t step = unzigzag(in.varint());
  if (predictor == linear) return fill_linear(rest, first, step);
  const std::uint64_t divisor = in.varint();
  take_numbers(in, rest);
  from_residuals(rest, predictor, step, first, divisor);
}

}  // namespace dendro
