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

// One struct, as three releases in turn define it.
struct AtFirst {
  std::string name;
  DENDRO_FIELDS(name)
};
struct AtSecond {
  std::string name;
  std::uint32_t limit = 7;
  DENDRO_FIELDS(name, since<2>(limit))
};
struct AtThird {
  std::string name;
  std::uint32_t limit = 7;
  std::vector<std::string> tags{"usual"};
  DENDRO_FIELDS(name, since<2>(limit), since<3>(tags))
};

TEST_CASE("members that were added read as their defaults from older bytes, and are left out while they have those") {
  const auto read = decode<AtThird>(encode(AtFirst{"a"}), "sample");
  REQUIRE(read);
  CHECK(read->limit == 7);
  CHECK(read->tags == std::vector<std::string>{"usual"});
  CHECK(encode(*read) == encode(AtFirst{"a"}));
  CHECK(encode(AtThird{"a", 0}) == encode(AtSecond{"a", 0}));

  const auto last_only = decode<AtThird>(encode(AtThird{"a", 7, {}}), "sample");
  REQUIRE(last_only);
  CHECK(last_only->limit == 7);
  CHECK(last_only->tags.empty());
}

TEST_CASE("a value needs the level of the latest member that it uses, however deep that lies") {
  using Nested = std::map<int, std::optional<AtThird>>;
  CHECK(level_needed(Nested{{1, AtThird{"a"}}}) == first_level);
  CHECK(level_needed(Nested{{1, AtThird{"a"}}, {2, AtThird{"b", 8}}}) == 2);
  CHECK(level_needed(Nested{{1, AtThird{"a", 7, {}}}, {2, AtThird{"b", 8}}}) == 3);
}

TEST_CASE("an older reader refuses members that it does not know as too new, and too few as damage") {
  const auto older = decode<std::vector<AtSecond>>(encode(std::vector{AtThird{"a", 7, {}}}), "sample");
  REQUIRE_FALSE(older);
  CHECK(older.error().code == Errc::too_new);
  CHECK(decode<AtThird>(encode(std::vector<int>()), "sample").error().code == Errc::corrupt);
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
