#include "ring/key.h"

#include <doctest/doctest.h>

#include "base/limits.h"

namespace dendro {
namespace {

std::string position(std::string_view type, std::string_view bucket, std::string_view name) {
  return Key::make(type, bucket, name)->position().hex();
}

// Computed with libxxhash alone. If one changes, stored keys are looked for on the wrong nodes.
TEST_CASE("positions never change") {
  CHECK(position("default", "b", "k") == "84983c3025ac32a16738001b92400b32b2ee9156");
  CHECK(position("default", "ab", "c") == "3f3e56b6cad73512a69e6f1efa4ccc82d86f4b79");
  CHECK(position("default", "a", "bc") == "5d9c29172710b3a850791481540d2e8037a22dfe");
  CHECK(position("sensors", "acme", "acme-s1-temp-2015-11-04") == "f26d95c20089913c9934cb992537f7107171a25c");
  CHECK(position("default", "b", std::string(300, '\xff')) == "903082dd8f3675d5bf3fc13d8f0fbbb882a94fef");
}

TEST_CASE("the top bits of a position pick the partition") {
  CHECK(partition_of(0, 64) == 0);
  CHECK(partition_of(0x03ff'ffff'ffff'ffffU, 64) == 0);
  CHECK(partition_of(0x0400'0000'0000'0000U, 64) == 1);
  CHECK(partition_of(UINT64_MAX, 4096) == 4095);
}

TEST_CASE("a key comes back from its bytes, and an empty or overlong part is refused") {
  const auto key = Key::from_bytes(Key::make("t", "a/b", std::string("\0k", 2))->bytes());
  REQUIRE(key);
  CHECK(std::string(key->bucket()) == "a/b");
  CHECK(std::string(key->name()) == std::string("\0k", 2));
  CHECK_FALSE(Key::make("t", "", "k"));
  CHECK_FALSE(Key::make("t", "b", std::string(limits::key_name_bytes + 1, 'k')));
  CHECK_FALSE(Key::from_bytes(key->bytes().substr(0, 6)));
}

}  // namespace
}  // namespace dendro
