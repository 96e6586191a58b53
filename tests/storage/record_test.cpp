#include <algorithm>
#include <random>
#include <set>

#include "storage/record/record_value.h"
#include "tests/support/replica.h"

namespace dendro {
namespace {

using Random = std::mt19937_64;

constexpr FieldId plain = first_field;
constexpr FieldId set = first_field + 1;
constexpr FieldId list = first_field + 2;
constexpr FieldId counter = first_field + 3;
constexpr std::int64_t times = 40;

// Times and sources are few, so that many tie.
Record random_write(Random& random, bool with_history) {
  Record write;
  const auto time = static_cast<std::int64_t>(1 + random() % times);
  const std::string_view source = random() % 2 == 0 ? "a" : "b";
  const auto put = [&](FieldId field, std::string slot, std::string value) {
    write.add({field, write.keep(std::move(slot)), time, source, write.keep(std::move(value))});
  };
  const std::string element = text_value(std::to_string(random() % 4));
  write.first = time;
  write.horizon = with_history ? dawn_of_time : time - static_cast<std::int64_t>(random() % 2 * 10);
  const std::uint64_t kind = random() % 16;
  put(kind == 0 ? deleted_field : written_field, {}, integer_value(0));
  if (kind >= 1 && kind <= 4) put(plain, {}, kind == 1 ? "" : element);
  if (kind == 5 || kind == 6) put(kind == 5 ? set : list, {}, collection_value({element}));
  if (kind >= 7 && kind <= 9) put(set, static_cast<char>(Slot::element) + element, kind == 7 ? "" : "1");
  if (kind == 10 || kind == 11) put(list, static_cast<char>(Slot::appended) + std::to_string(random()), element);
  if (kind == 12) put(list, static_cast<char>(Slot::removed) + element, "1");
  if (kind >= 13) put(counter, tally_slot(random() % 2, dawn_of_time), integer_value(time));
  write.settle();
  return write;
}

std::string shown_by(const Record& state) {
  std::string text = state.exists() ? "exists" : "absent";
  for (const FieldId field : {plain, set, list, counter})
    text += fmt::format("|{}", state.exists() ? state.value(field) : "");
  return text;
}

}  // namespace

TEST_CASE("records merge in any order and grouping, and what they forget never changes what they show") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    std::vector<std::string> copies;
    Replica forgets_nothing(Kind::record);
    for (std::uint64_t left = 2 + random() % 24; left > 0; --left) {
      Record write = random_write(random, false);
      copies.push_back(copy_of(write));
      write.horizon = dawn_of_time;
      REQUIRE(forgets_nothing.merge(copy_of(write)));
    }
    if (seed % 4 == 0) {
      Replica expired(Kind::record);
      REQUIRE(expired.merge(copies.front()));
      REQUIRE(forgets_nothing.merge(copies.emplace_back(expired.load()->erasure())));
    }

    std::set<std::string> results;
    for (int order = 0; order < 6; ++order) {
      std::ranges::shuffle(copies, random);
      std::array<Replica, 3> replicas{Replica(Kind::record), Replica(Kind::record), Replica(Kind::record)};
      for (const std::string& copy : copies) {
        for (std::uint64_t left = 1 + random() % 2; left > 0; --left) REQUIRE(replicas.at(random() % 3).merge(copy));
        if (random() % 4 == 0) replicas.at(random() % 3).pull(replicas.at(random() % 3));
      }
      const std::string indexing = index_name(plain) + index_name(set) + index_name(list);
      std::set<IndexEntry> entries;
      for (const Replica& replica : replicas)
        std::ranges::copy(replica.load()->index_entries(indexing), std::inserter(entries, entries.end()));
      for (const Replica& replica : replicas) replicas[0].pull(replica);
      for (const IndexEntry& entry : replicas[0].load()->index_entries(indexing)) CHECK(entries.contains(entry));
      results.insert(replicas[0].extract());
    }
    REQUIRE(results.size() == 1);
    const Record merged = *record_of_copy(*results.begin());
    const std::string all = forgets_nothing.extract();
    for (std::int64_t time = std::max<std::int64_t>(merged.horizon, 0); time <= times; ++time) {
      REQUIRE(shown_by(merged.as_of(time)) == shown_by(record_of_copy(all)->as_of(time)));
    }
  }
}

TEST_CASE("a question has the same answer from the fields that it needs as from the whole record") {
  std::size_t matches = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    Replica replica(Kind::record);
    for (std::uint64_t left = 1 + random() % 24; left > 0; --left)
      REQUIRE(replica.merge(copy_of(random_write(random, seed % 2 == 0))));
    const auto some_field = [&] { return static_cast<FieldId>(first_field + random() % 4); };
    const auto some_filter = [&] {
      return Filter{some_field(), Test::any_of, {text_value(std::to_string(random() % 4))}, random() % 2 == 0};
    };
    RecordQuestion question{.wanted = std::vector{some_field()}, .with_deleted = random() % 2 == 0};
    if (random() % 2 == 0) question.filters = {some_filter()};
    if (random() % 2 == 0) question.bounds.alternatives = {{some_filter()}, {some_filter()}};
    if (random() % 2 == 0) question.as_of = static_cast<std::int64_t>(random() % times);

    Parts none({});
    const std::string head = *replica.load()->seal(none);
    const std::string expected = answer_about(*Record::parse(head), question);
    REQUIRE(*answer_about_record(head, encode_tagged(Kind::record, question)) == expected);
    matches += expected.size() > 1 ? 1 : 0;
  }
  CHECK(matches > 200);
}

TEST_CASE("a field has the value of its latest write, unless a deletion is no earlier") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Replica replica(Kind::record);
    std::set<std::tuple<std::int64_t, std::string, std::string>> writes;
    std::set<std::int64_t> deletions{0};
    for (int left = 30; left > 0; --left) {
      const Record write = random_write(random, true);
      REQUIRE(replica.merge(copy_of(write)));
      if (const Cell* const cell = write.find(plain)) writes.emplace(cell->time, cell->source, cell->value);
      if (!write.exists()) deletions.insert(write.updated());
    }
    const std::string copy = replica.extract();
    for (std::int64_t time = 1; time <= times; ++time) {
      std::string expected;
      for (const auto& [at, source, value] : writes) {
        if (at <= time && at > *std::prev(deletions.upper_bound(time))) expected = value;
      }
      REQUIRE(record_of_copy(copy)->as_of(time).value(plain) == expected);
    }
  }
}

TEST_CASE("numbers come back exactly, and sort as their bytes do") {
  Random random(1);
  const auto any_integer = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
  const auto any_real = [&] { return std::bit_cast<double>(random() & ~(std::uint64_t{1} << 52U)); };
  for (int left = 20'000; left > 0; --left) {
    const std::int64_t a = left == 1 ? INT64_MIN : any_integer();
    const std::int64_t b = left == 2 ? INT64_MAX : any_integer();
    REQUIRE((integer_of(integer_value(a)) == a && (a < b) == (integer_value(a) < integer_value(b))));
    const double x = any_real();
    const double y = any_real();
    REQUIRE((real_of(real_value(x)) == x && (x < y) == (real_value(x) < real_value(y))));
  }
}

TEST_CASE("a damaged record is refused or read, and never trusted") {
  Random random(2);
  Replica replica(Kind::record);
  for (int left = 40; left > 0; --left) REQUIRE(replica.merge(copy_of(random_write(random, true))));
  std::size_t refused = 0;
  for (int left = 5000; left > 0; --left) {
    std::string copy = replica.extract();
    copy[1 + random() % (copy.size() - 1)] = static_cast<char>(random());
    Replica target(Kind::record);
    refused += target.merge(copy) ? 0 : 1;
    target.answer(encode_tagged(Kind::record, RecordQuestion{}));
  }
  CHECK(refused > 1000);
}

}  // namespace dendro
