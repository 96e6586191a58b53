#include "storage/sensor/value_column.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "base/vectorised.h"
#include "storage/sensor/decimal.h"
#include "storage/sensor/numbers.h"
#include "storage/sensor/sequence.h"

namespace dendro {
namespace {

using Values = std::span<const double>;

// Forms 0 to 22 are decimals with that many places.
constexpr unsigned binary = powers_of_ten.size();
constexpr unsigned dictionary = binary + 1;

constexpr unsigned fixed_point = dictionary + 1;
constexpr std::uint64_t binary_places_max = 2000;  // Zigzagged.
constexpr std::size_t dictionary_count_min = 64;

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

// Turns a double's bits into a signed integer that sorts as the double does, and back.
std::uint64_t flip_negative(std::uint64_t bits) { return bits ^ ((0 - (bits >> 63U)) >> 1U); }

// The decimal places, or `binary`, that leave a sample of the values with the fewest bits.
unsigned choose_value_form(Values values) {
  const std::size_t stride = std::max(values.size() / 64, std::min<std::size_t>(values.size() / 16, 8)) | 1U;
  std::uint64_t fractions = std::uint64_t{1} << 52U;
  std::size_t sampled = 0;
  for (std::size_t i = 0; i < values.size(); i += stride, ++sampled) fractions |= bits_of(values[i]);

  unsigned best = binary;
  std::size_t least_bits = sampled * static_cast<std::size_t>(56 - std::countr_zero(fractions));
  for (unsigned places = 0; places < binary; ++places) {
    std::size_t bits = 0;
    bool exact = true;
    for (std::size_t i = 0; i < values.size(); i += stride) {
      const std::int64_t digits = to_decimal(values[i], powers_of_ten[places], 0);
      const std::uint64_t miss = zigzag(bits_of(values[i]) - bits_of(from_decimal(digits, powers_of_ten[places])));
      bits += std::bit_width(static_cast<std::uint64_t>(std::abs(digits))) + (miss == 0 ? 0 : std::bit_width(miss) + 2);
      exact = exact && miss == 0;
    }
    if (exact && places == 0) return 0;
    if (bits < least_bits) {
      least_bits = bits;
      best = places;
    }
    if (exact) break;
  }
  return best;
}

void put_integers(std::string& out, std::span<const std::uint64_t> integers) {
  put_varint(out, zigzag(integers[0]));
  put_sequence(out, integers, Trend::level);
}

void take_integers(ByteReader& in, std::span<std::uint64_t> integers) {
  take_sequence(in, unzigzag(in.varint()), integers);
}

// Values seen as base + integer / power.
struct Scale {
  double power = 1;
  double base = 0;

  double value_of(std::uint64_t integer) const {
    return base + from_decimal(static_cast<std::int64_t>(integer), power);
  }
};

DENDRO_VECTORISED void to_scale(Values values, Scale scale, std::span<std::uint64_t> integers,
                                std::span<std::uint64_t> misses) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const auto integer = static_cast<std::uint64_t>(to_decimal(value - scale.base, scale.power, 0));
    integers[i] = integer;
    misses[i] = zigzag(bits_of(value) - bits_of(scale.value_of(integer)));
  }
}

DENDRO_VECTORISED void from_scale(std::span<const std::uint64_t> integers, Scale scale, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = scale.value_of(integers[i]);
}

void put_scaled(std::string& out, Values values, Scale scale, std::span<std::uint64_t> integers,
                std::span<std::uint64_t> misses) {
  to_scale(values, scale, integers, misses);
  put_integers(out, integers);
  put_numbers(out, misses);
}

void take_scaled(ByteReader& in, Scale scale, std::span<double> values, std::span<std::uint64_t> scratch) {
  take_integers(in, scratch);
  from_scale(scratch, scale, values);
  if (!take_numbers(in, scratch)) return;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::bit_cast<double>(bits_of(values[i]) + unzigzag(scratch[i]));
  }
}

// The other forms that might do better than the direct one.
enum class Rivals : std::uint8_t { none, levels, all };

Rivals put_direct(std::string& out, Values values) {
  const std::size_t begin = out.size();
  // Under a byte a value, a second try gains too little for its time.
  const auto is_large = [&] { return values.size() >= dictionary_count_min && out.size() - begin > values.size(); };
  const unsigned form = choose_value_form(values);
  put_varint(out, form);
  Scratch<std::uint64_t> scratch(values.size());
  const std::span<std::uint64_t> integers = scratch;
  if (form == binary) {
    for (std::size_t i = 0; i < values.size(); ++i) integers[i] = flip_negative(bits_of(values[i]));
    put_integers(out, integers);
    return is_large() ? Rivals::all : Rivals::none;
  }
  Scratch<std::uint64_t> misses(values.size());
  put_scaled(out, values, {powers_of_ten[form]}, integers, misses);
  if (!is_large()) return Rivals::none;
  // An exact step of one in the last place shows that the levels are as close as the decimals can be.
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (integers[i] - integers[i - 1] == 1 && misses[i] == 0 && misses[i - 1] == 0) return Rivals::none;
  }
  // Among exact decimals, steps of a power of two are a common divisor, which costs nothing as it is.
  return std::ranges::count(misses, 0U) == std::ssize(values) ? Rivals::levels : Rivals::all;
}

void take_direct(ByteReader& in, std::uint64_t form, std::span<double> values, std::span<std::uint64_t> scratch) {
  if (form != binary) return take_scaled(in, {powers_of_ten[form]}, values, scratch);
  take_integers(in, scratch);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::bit_cast<double>(flip_negative(scratch[i]));
}

// How many binary places it takes to write a number that is normal.
int binary_places(double value) {
  constexpr int fraction_bits = 52;
  return fraction_bits - std::countr_zero(bits_of(value) | std::uint64_t{1} << 52U) - std::ilogb(value);
}

// A converter's counts, scaled or offset in binary, have many digits but differ by multiples of a power of two.
std::optional<std::string> as_fixed_point(Values values) {
  std::vector<std::pair<int, double>> steps;  // Of a sample: the places of the step from a value, and that value.
  for (std::size_t i = 1, stride = values.size() / 128 + 1; i < values.size(); i += stride) {
    if (const double step = values[i] - values[i - 1]; std::isnormal(step))
      steps.emplace_back(binary_places(step), values[i]);
  }
  if (steps.empty()) return std::nullopt;
  std::ranges::sort(steps);
  const int places = steps[steps.size() * 31 / 32].first;  // The few that need more are corrected.
  const std::uint64_t written_places = zigzag(static_cast<std::uint64_t>(places));
  const Scale scale{std::ldexp(1, places), steps.front().second};
  const auto too_far = [&](const auto& step) { return !(std::fabs(step.second - scale.base) * scale.power < 0x1p40); };
  if (written_places > binary_places_max || std::ranges::any_of(steps, too_far)) return std::nullopt;

  std::string out;
  for (const std::uint64_t number : {std::uint64_t{fixed_point}, written_places, bits_of(scale.base)})
    put_varint(out, number);
  Scratch<std::uint64_t> integers(values.size());
  Scratch<std::uint64_t> misses(values.size());
  put_scaled(out, values, scale, integers, misses);
  return out;
}

void take_fixed_point(ByteReader& in, std::span<double> values, std::span<std::uint64_t> scratch) {
  const auto places = static_cast<int>(unzigzag(in.varint_up_to(binary_places_max)));
  const Scale scale{std::ldexp(1, places), std::bit_cast<double>(in.varint())};
  if (in.require(std::isfinite(scale.base))) take_scaled(in, scale, values, scratch);
}

// The distinct values in the order of their first use, and each value's index there. Empty if they repeat too little.
std::vector<double> find_distinct(Values values, std::span<std::uint64_t> indexes) {
  const std::size_t distinct_max = std::min<std::size_t>(values.size() * 2 / 3, 32'768);
  std::vector<std::uint16_t> slots(std::bit_ceil(distinct_max * 2));  // An index plus one, by open addressing.
  const int shift = std::countl_zero(slots.size() - 1);
  std::size_t probes_left = values.size() * 4;  // Values made to collide cost no more than others.
  std::vector<double> distinct;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = bits_of(values[i]);
    std::size_t slot = (bits ^ bits >> 32U) * 0x9e3779b97f4a7c15U >> shift;
    while (slots[slot] != 0 && bits_of(distinct[slots[slot] - 1]) != bits) {
      if (--probes_left == 0) return {};
      slot = (slot + 1) & (slots.size() - 1);
    }
    if (slots[slot] == 0) {
      if (distinct.size() == distinct_max) return {};
      distinct.push_back(values[i]);
      slots[slot] = static_cast<std::uint16_t>(distinct.size());
    }
    indexes[i] = slots[slot] - 1U;
  }
  return distinct;
}

// A converter's few levels, scaled to a unit, have many digits but are cheap as ranks among the levels.
std::optional<std::string> as_dictionary(Values values) {
  Scratch<std::uint64_t> indexes(values.size());
  const std::vector<double> distinct = find_distinct(values, indexes);
  if (distinct.empty()) return std::nullopt;
  std::vector<std::pair<std::int64_t, std::size_t>> order(distinct.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = {flip_negative(bits_of(distinct[i])), i};
  std::sort(order.begin(), order.end());
  std::vector<double> levels(order.size());
  std::vector<std::uint64_t> rank(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    levels[i] = distinct[order[i].second];
    rank[order[i].second] = i;
  }
  for (std::uint64_t& index : indexes) index = rank[index];

  std::string out;
  put_varint(out, dictionary);
  put_varint(out, levels.size());
  put_direct(out, levels);
  put_integers(out, indexes);
  return out;
}

void take_dictionary(ByteReader& in, std::span<double> values, std::span<std::uint64_t> scratch) {
  Scratch<double> levels(in.varint_up_to(values.size()));
  if (!in.require(!levels.empty())) return;
  take_direct(in, in.varint_up_to(binary), levels, scratch.first(levels.size()));
  take_integers(in, scratch);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!in.require(scratch[i] < levels.size())) return;
    values[i] = levels[scratch[i]];
  }
}

}  // namespace

void put_values(std::string& out, Values values) {
  const std::size_t begin = out.size();
  const auto take_if_smaller = [&](const std::optional<std::string>& other) {
    if (other && other->size() < out.size() - begin) out.replace(begin, out.size() - begin, *other);
  };
  const Rivals rivals = put_direct(out, values);
  if (rivals != Rivals::none) take_if_smaller(as_dictionary(values));
  if (rivals == Rivals::all) take_if_smaller(as_fixed_point(values));
}

std::size_t put_single_value(char* out, double value) {
  std::size_t size = 0;
  out[size++] = binary;
  std::uint64_t rest = zigzag(flip_negative(bits_of(value)));
  for (; rest >= 0x80; rest >>= 7U) out[size++] = static_cast<char>(rest | 0x80U);
  out[size++] = static_cast<char>(rest);
  return size;
}

void take_values(ByteReader& in, std::span<double> values, std::span<std::uint64_t> scratch) {
  const std::uint64_t form = in.varint_up_to(fixed_point);
  if (form == fixed_point) return take_fixed_point(in, values, scratch);
  form == dictionary ? take_dictionary(in, values, scratch) : take_direct(in, form, values, scratch);
}

}  // namespace dendro
