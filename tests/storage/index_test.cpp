#include "storage/index.h"

#include <doctest/doctest.h>

#include <random>

#include "storage/engine/head_filter.h"
#include "storage/engine/tiered_engine.h"
#include "tests/support/memory_engine.h"

namespace dendro {
namespace {

std::string awkward_bytes(std::mt19937_64& random, std::size_t most) {
  std::string bytes(random() % (most + 1), '\0');
  for (char& byte : bytes) byte = std::string_view("\0\1\2a\xff", 5)[random() % 5];
  return bytes;
}

TEST_CASE("places sort by term and then by key, and can be taken apart") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20'000; ++round) {
    const std::pair one(awkward_bytes(random, 3), awkward_bytes(random, 2));
    const std::pair other(awkward_bytes(random, 3), awkward_bytes(random, 2));
    const std::string place = index_place(one.first, one.second);
    REQUIRE((place < index_place(other.first, other.second)) == (one < other));
    REQUIRE((place < index_place_after(other.first)) == (one.first <= other.first));
    const auto split = split_index_place(place);
    REQUIRE(std::pair(split->term, std::string(split->name)) == one);
  }
}

TEST_CASE("the terms of integers sort as the numbers do") {
  const std::string huge(300, '9');
  const std::vector<std::string> ascending{"-" + huge, "-100", "-99", "-10", "-9", "-1", "0", "1", "9", "10", huge};
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    CHECK(decimal_of_term(integer_term(ascending[i]).value_or("")) == ascending[i]);
    if (i > 0) CHECK(integer_term(ascending[i - 1]) < integer_term(ascending[i]));
  }
  CHECK(integer_term("-000") == integer_term("0"));
  CHECK(integer_term("+007") == integer_term("7"));
  for (const char* text : {"", "-", "1.0", " 1", "--1", "1e3"}) CHECK_FALSE(integer_term(text));
}

TEST_CASE("the filter of heads rules out new ones, but none that was stored before or since") {
  const auto head = [](int number) { return head_row_prefix + std::to_string(number); };
  MemoryEngine disk;
  Batch batch;
  for (int number = 0; number < 70'000; ++number) batch.put(head(number), {});
  REQUIRE(disk.commit(batch));
  HeadFilter filter;
  CHECK_FALSE(filter.rules_out(head(0)));
  filter.learn(disk, {});
  filter.add(head(70'000));
  int ruled_out = 0;
  for (int number = 0; number <= 80'000; ++number) {
    if (filter.rules_out(head(number))) ruled_out += number > 70'000 ? 1 : -100'000;
  }
  CHECK(ruled_out > 9'900);
  CHECK_FALSE(filter.rules_out("part"));
}

TEST_CASE("rows in memory and on the disk read as one map, and a cursor keeps seeing them as they were") {
  using Model = std::map<std::string, std::string>;
  std::mt19937_64 random(2);
  MemoryEngine disk;
  TieredEngine engine(disk);
  Model model;
  std::vector<std::pair<std::unique_ptr<Cursor>, Model>> cursors(4);
  for (int step = 0; step < 5000; ++step) {
    const std::string row = awkward_bytes(random, 4);
    const bool erases = random() % 3 == 0;
    Batch batch;
    erases ? batch.erase(row) : batch.put(row, model[row] = std::to_string(step));
    if (erases) model.erase(row);
    if (row.ends_with('a')) {
      REQUIRE(engine.commit(batch));
    } else {
      engine.commit_to_memory(batch);
    }
    const Row stored = *engine.get(row);
    REQUIRE((stored ? *stored : "none") == (erases ? "none" : model[row]));
    if (random() % 10 != 0) continue;
    auto& [cursor, then] = cursors[random() % cursors.size()];
    if (cursor) {
      std::vector<Model::value_type> seen;
      for (cursor->seek(row); cursor->valid(); cursor->next()) seen.emplace_back(cursor->key(), cursor->value());
      REQUIRE(seen == std::vector(then.lower_bound(row), then.end()));
    }
    cursor = random() % 2 == 0 ? engine.cursor(Walk::once) : nullptr;
    then = model;
  }
}

}  // namespace
}  // namespace dendro
