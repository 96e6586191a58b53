#include "storage/datatype/sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/bytes.h"
#include "base/hash.h"
#include "ring/document/bucket_props.h"

namespace dendro {
namespace {

constexpr std::size_t block_registers = 64;
constexpr int hash_bits = 64;

// The two series of the estimator in Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
double sigma(double x) {
  double sum = x;
  double before = -1;
  for (int term = 0; sum != before; ++term) {
    x *= x;
    before = std::exchange(sum, sum + std::ldexp(x, term));
  }
  return sum;
}

double tau(double x) {
  double sum = 1 - x;
  double before = -1;
  for (int term = 1; x > 0 && sum != before; ++term) {
    x = std::sqrt(x);
    before = std::exchange(sum, sum - std::ldexp((1 - x) * (1 - x), -term));
  }
  return x > 0 ? sum / 3 : 0;
}

}  // namespace

Observation observe(std::string_view element, std::uint8_t precision) {
  const std::uint64_t hash = hash64(element);
  const std::size_t index = hash >> static_cast<unsigned>(hash_bits - precision);
  Observation seen{{static_cast<char>(precision)},
                   std::min(block_registers, std::size_t{1} << precision),
                   index % block_registers,
                   static_cast<std::uint8_t>(std::min(std::countl_zero(hash << precision), hash_bits - precision) + 1)};
  append_big_endian(seen.block, static_cast<std::uint16_t>(index / block_registers));
  return seen;
}

void raise_registers(std::string& registers, std::string_view others) {
  for (std::size_t i = 0; i < std::min(registers.size(), others.size()); ++i)
    registers[i] = std::max(registers[i], others[i]);
}

void Sketch::add(std::string_view block, std::string_view registers) {
  if (block.size() != 1 + sizeof(std::uint16_t)) return;
  const auto precision = static_cast<std::uint8_t>(block.front());
  const std::size_t first = load_big_endian<std::uint16_t>(block, 1) * block_registers;
  if (precision < hll_precision_min || precision > hll_precision_max ||
      (first + registers.size() - 1) >> precision != 0)
    return;
  if (precision < precision_) {
    const Sketch finer = std::exchange(*this, Sketch(precision));
    for (std::size_t i = 0; i < finer.registers_.size(); ++i) raise(finer.precision_, i, finer.registers_[i]);
  }
  for (std::size_t i = 0; i < registers.size(); ++i)
    raise(precision, first + i, static_cast<std::uint8_t>(registers[i]));
}

// The last bits of a finer index are the first bits of what a coarser sketch ranks.
void Sketch::raise(std::uint8_t precision, std::size_t index, std::uint8_t rank) {
  if (rank == 0) return;
  const unsigned spare = precision - precision_;
  const std::size_t last_bits = index & ((std::size_t{1} << spare) - 1);
  const std::size_t folded = last_bits == 0 ? spare + rank : spare - std::bit_width(last_bits) + 1;
  std::uint8_t& held = registers_[index >> spare];
  held = static_cast<std::uint8_t>(std::clamp<std::size_t>(folded, held, hash_bits - precision_ + 1));
}

std::uint64_t Sketch::estimate() const {
  const std::size_t top = hash_bits - precision_ + 1;
  std::vector<double> counts(top + 1);
  for (const std::uint8_t rank : registers_) ++counts[rank];
  const auto size = static_cast<double>(registers_.size());
  if (counts[0] == size) return 0;
  double sum = size * tau(1 - counts[top] / size);
  for (std::size_t rank = top - 1; rank > 0; --rank) sum = (sum + counts[rank]) / 2;
  sum += size * sigma(counts[0] / size);
  return static_cast<std::uint64_t>(std::min(std::round(size * size / (2 * std::numbers::ln2 * sum)), 0x1p63));
}

}  // namespace dendro
