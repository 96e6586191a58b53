#include "base/msgpack.h"

#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <vector>

#include "base/hash.h"

namespace dendro {
namespace {

using namespace std::string_literals;

struct Sample {
  std::uint8_t small = 0;
  std::int64_t negative = 0;
  double real = 0;
  std::string text;
  std::optional<bool> maybe;
  std::map<std::string, std::vector<std::uint32_t>> nested;
  DENDRO_FIELDS(small, negative, real, text, maybe, nested)
};

Sample sample() { return {200, -5'000'000'000, -0.0, "a\0b"s, false, {{"k", {1, 70'000}}}}; }

TEST_CASE("a struct comes back as it was, a negative zero too") {
  const Sample sent = sample();
  const auto back = decode<Sample>(encode(sent), "sample");
  REQUIRE(back);
  CHECK(back->fields() == sent.fields());
  CHECK(std::signbit(back->real));
}

TEST_CASE("anything but the exact shape is refused") {
  const std::string bytes = encode(sample());
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(decode<Sample>(bytes.substr(0, size), "sample"));
  CHECK_FALSE(decode<Sample>(bytes + '\0', "sample"));
  CHECK_FALSE(decode<Sample>(encode(std::pair(1, 2)), "sample"));
  CHECK_FALSE(decode<std::uint8_t>(encode(256), "byte"));
  CHECK_FALSE(decode<std::uint64_t>(encode(-1), "count"));
  CHECK_FALSE(decode<std::int64_t>(encode(~std::uint64_t{0}), "time"));
  CHECK_FALSE(decode<std::map<int, int>>(encode(std::vector{std::pair(1, 2), std::pair(1, 3)}), "map"));
}

TEST_CASE("a claimed length or depth is refused without being believed") {
  CHECK(decode<std::vector<std::string>>("\xdd\xff\xff\xff\xff"s, "list").error().message == "malformed list");
  CHECK_FALSE(decode<std::string>("\xc6\xff\xff\xff\xff"s, "text"));
  CHECK_FALSE(decode<Sample>(std::string(100'000, '\x91') + '\0', "sample"));
}

TEST_CASE("altered bytes are refused, or decode to something that encodes and decodes again") {
  int refused = 0;
  for (std::uint64_t round = 0; round < 5000; ++round) {
    std::string bytes = encode(sample());
    bytes[mix64(round) % bytes.size()] = static_cast<char>(mix64(~round));
    const auto altered = decode<Sample>(bytes, "sample");
    refused += altered ? 0 : 1;
    if (altered) CHECK(decode<Sample>(encode(*altered), "sample"));
  }
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace dendro
