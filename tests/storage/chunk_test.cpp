#include "storage/sensor/chunk.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

namespace dendro {
namespace {

using Random = std::mt19937_64;

constexpr Nanos midnight = 16'436 * nanos_per_day;
constexpr unsigned value_kinds = 11;

double some_value(Random& random, unsigned kind, std::size_t index) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array odd{0.0, -0.0, infinity, -infinity, 5e-324, 1.7976931348623157e308, 0.1 + 0.2, 0x1p53, -0x1p63};
  const auto at = static_cast<double>(index);
  switch (kind) {
    case 0:
      return std::bit_cast<double>(random());
    case 1:
      return odd[random() % odd.size()];
    case 2:
      return static_cast<double>(20'000 + random() % 100) / 1000;
    case 3:
      return static_cast<float>(std::sin(at / 50));
    case 4:
      return static_cast<double>(random() % 40) * 0.0123456789123 - 0.2;
    case 5:
      return std::round(1e6 * std::sin(at / 300)) / 100;
    case 6:
      return static_cast<double>(random() >> (random() % 64));
    case 7:
      return at * 0.1;
    case 8:
      return std::ldexp(std::round(3e6 * std::sin(at / 200)) * 127, -15);
    case 9:
      return static_cast<float>(3 + static_cast<double>(random() % 100'000) / 1e5) + 81.92;
    default:
      return 21.5;
  }
}

Readings some_readings(Random& random) {
  const std::size_t count = 1 + random() % (std::size_t{1} << (random() % 13));
  const auto kind = static_cast<unsigned>(random() % value_kinds);
  const auto rarely = [&random, odds = std::uint64_t{1} << (random() % 14)] { return random() % odds == 0; };
  const auto step = static_cast<Nanos>(random() % 3 == 0 ? 1'000'000 : random() % 1'000'000'000);
  const std::uint64_t jitter = std::uint64_t{1} << (random() % 30);
  Nanos time = (static_cast<Nanos>(random() % 200'000) - 100'000) * nanos_per_day + static_cast<Nanos>(random() % 999);
  Readings readings;
  for (std::size_t i = 0; i < count; ++i) {
    time += rarely() ? static_cast<Nanos>(random() % jitter) : step;
    readings.push_back(time, some_value(random, rarely() ? random() % value_kinds : kind, i),
                       rarely() ? static_cast<std::uint32_t>(random()) : 0);
  }
  return readings;
}

bool identical(const Readings& a, const Readings& b) {
  return a.times == b.times && a.flags == b.flags &&
         std::memcmp(a.values.data(), b.values.data(), a.size() * sizeof(double)) == 0;
}

double bytes_a_reading(const Readings& readings) {
  return static_cast<double>(pack_chunk(readings).size()) / static_cast<double>(readings.size());
}

TEST_CASE("any readings come back from a chunk bit for bit") {
  Readings back;
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    INFO("seed=", seed);
    Random random(seed);
    const Readings readings = some_readings(random);
    REQUIRE(unpack_chunk(pack_chunk(readings), back));
    REQUIRE(identical(readings, back));
  }
}

TEST_CASE("a chunk holds only the range that was packed") {
  Readings readings;
  for (std::uint32_t i = 0; i < 5; ++i) readings.push_back(midnight + i, i, i);
  Readings back;
  REQUIRE(unpack_chunk(pack_chunk(readings, 2, 4), back));
  CHECK(identical(back, {{midnight + 2, midnight + 3}, {2, 3}, {2, 3}}));
}

TEST_CASE("a damaged chunk is refused, or gives readings that can be packed again") {
  Readings back;
  std::size_t refused = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    INFO("seed=", seed);
    Random random(seed);
    const std::string whole = pack_chunk(some_readings(random));
    CHECK_FALSE(unpack_chunk(whole.substr(0, random() % whole.size()), back));
    for (int round = 0; round < 10; ++round) {
      std::string chunk = whole;
      for (std::uint64_t left = 1 + random() % 3; left > 0; --left) {
        chunk[random() % (round % 2 == 0 ? chunk.size() : std::min<std::size_t>(chunk.size(), 48))] =
            static_cast<char>(random() >> (56 + random() % 8));
      }
      if (!unpack_chunk(chunk, back)) {
        ++refused;
        continue;
      }
      Readings again;
      REQUIRE(unpack_chunk(pack_chunk(back), again));
      REQUIRE(identical(back, again));
    }
  }
  CHECK(refused > 1000);
}

TEST_CASE("a chunk with more readings than the caller allows is refused before anything is allocated") {
  Readings readings;
  for (Nanos i = 0; i <= static_cast<Nanos>(limits::chunk_readings); ++i) readings.push_back(i, 1, 0);
  Readings back;
  CHECK_FALSE(unpack_chunk(pack_chunk(readings), back));
  CHECK(back.times.capacity() == 0);
  CHECK(unpack_chunk(pack_chunk(readings), back, readings.size()));
}

TEST_CASE("a chunk costs little more than the noise in it") {
  Random random(1);
  std::normal_distribution<double> noise(0, 20);  // 0.80 bytes of entropy.
  Readings day;
  for (Nanos i = 0; i < 17'280; ++i) {
    const double cycle = 5000 * std::sin(static_cast<double>(i) / 2750);
    day.push_back(midnight + i * 5 * nanos_per_second, std::round(cycle + noise(random)) / 1000, i % 9999 == 0 ? 2 : 0);
  }
  CHECK(bytes_a_reading(day) < 0.84);

  SUBCASE("with gaps") {
    for (std::size_t i = 0; i < day.size(); ++i) {
      day.times[i] = midnight + static_cast<Nanos>(i + i / 500 * 7) * nanos_per_second;
    }
    CHECK(bytes_a_reading(day) < 0.85);
  }
  SUBCASE("with three bits of jitter") {
    for (Nanos& time : day.times) time += static_cast<Nanos>(random() % 8) * 1'000'000;
    CHECK(bytes_a_reading(day) < 1.28);
  }
  SUBCASE("scaled to long doubles") {
    for (double& value : day.values) value = std::round(noise(random)) / 3.0001;
    CHECK(bytes_a_reading(day) < 0.9);
  }
  SUBCASE("as a converter's counts, scaled and offset in binary") {
    for (double& value : day.values) value = std::ldexp(std::round(value * 1000) * 127, -25) + 81.92;
    CHECK(bytes_a_reading(day) < 0.85);
  }
  SUBCASE("of one reading") { CHECK(pack_chunk(day, 1, 2).size() <= 22); }
}

}  // namespace
}  // namespace dendro
