// The laws that replication rests on, for each kind of value.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "storage/kinds.h"
#include "storage/object/object_value.h"
#include "storage/record/record_value.h"
#include "storage/record/retraction.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/day_questions.h"

namespace dendro {
namespace {

// One replica's value, which is sealed and loaded again after every change.
class Held {
 public:
  explicit Held(Kind kind) : kind_(kind), value_(*load_value(kind, {})) {}

  void merge(std::string_view copy) {
    REQUIRE(value_->merge(copy, parts_));
    reload();
  }
  std::string update(const ObjectWrite& write, std::uint32_t boot) {
    const auto copy = value_->update(encode_tagged(kind_, write), {boot}, parts_);
    REQUIRE(copy);
    reload();
    return *copy;
  }
  // Returns the bytes that it took.
  std::size_t pull(Held& source) {
    const std::string outline = value_->outline();
    std::size_t bytes = 0;
    Answer piece;
    do {
      piece = *source.value_->extract(outline, piece.resume, source.parts_);
      bytes += piece.bytes.size();
      merge(piece.bytes);
    } while (!piece.resume.empty());
    return bytes;
  }
  std::vector<std::string> answers(std::string_view question) {
    std::vector<std::string> all;
    Answer piece;
    do {
      piece = *value_->answer(question, piece.resume, parts_);
      if (!piece.bytes.empty()) all.push_back(piece.bytes);
    } while (!piece.resume.empty());
    return all;
  }
  std::string whole_copy() { return value_->extract({}, {}, parts_)->bytes; }
  const Value& value() const { return *value_; }

 private:
  void reload() { value_ = *load_value(kind_, *value_->seal(parts_)); }

  Kind kind_;
  std::unique_ptr<Value> value_;
  Parts parts_{[](PartId /*id*/) { return Result<Row>(Row()); }};
};

Object object_in(Held& held) { return *object_of_copy(held.whole_copy()); }

using Reading = std::pair<Nanos, double>;

std::vector<Reading> readings_in(Held& held) {
  std::vector<Reading> all;
  Readings readings;
  ReadingsQuestion everything;
  everything.span = all_time;
  for (const std::string& answer : held.answers(encode_tagged(DayQuestion::readings, everything))) {
    const auto sections = decode<std::vector<Section>>(answer, "answer");
    for (const Section& section : *sections) {
      REQUIRE(unpack_chunk(section.chunk, readings));
      for (std::size_t i = 0; i < readings.size(); ++i) all.emplace_back(readings.times[i], readings.values[i]);
    }
  }
  return all;
}

std::string delivery(Nanos first, Nanos step, std::size_t count, double value, Mark mark = {}) {
  Run run;
  for (std::size_t i = 0; i < count; ++i) run.readings.push_back(first + static_cast<Nanos>(i) * step, value, 0);
  run.marks.append(mark, count);
  const std::string part = pack_run(run, 0, count);
  return encode_tagged(Kind::sensor_day, DayCopy{{mark.generation, 0, {}, {}}, {part}});
}

// Merges the copies in a random order, some twice, some by way of another replica.
Held merged_anyhow(Kind kind, std::vector<std::string> copies, std::mt19937_64& random) {
  for (int repeats = 0; repeats < 3; ++repeats) copies.push_back(copies[random() % copies.size()]);
  std::ranges::shuffle(copies, random);
  Held held(kind);
  Held other(kind);
  held.merge(copies.front());
  other.merge(copies.back());
  for (const std::string& copy : copies) (random() % 2 == 0 ? held : other).merge(copy);
  held.pull(other);
  return held;
}

// A few cells of any kind and generation. Times are few, so that many tie.
std::string arbitrary_record(std::mt19937_64& random) {
  const auto any_time = [&] { return static_cast<std::int64_t>(1 + random() % 12); };
  const std::array<FieldId, 4> fields{deleted_field, written_field, first_field, first_field + 1};
  Record record;
  record.first = any_time();
  if (random() % 2 == 0) record.horizon = any_time();
  if (random() % 20 == 0) record.erased = any_time() / 3;
  for (std::uint64_t left = 1 + random() % 4; left > 0; --left) {
    Cell cell{.field = fields.at(random() % fields.size()), .time = any_time()};
    cell.value = record.keep(integer_value(static_cast<std::int64_t>(random() % 2)));
    cell.provenance.token = random() % 2;
    cell.provenance.generation = static_cast<std::uint16_t>(random() % 3);
    if (cell.field > first_field && random() % 2 == 0) cell.slot = random() % 2 == 0 ? "esa" : "esb";
    if (random() % 4 == 0) {
      cell.slot = record.keep(retraction_slot(cell.field, cell.slot));
      cell.field = forgotten_field;
    } else if (cell.field != deleted_field && cell.slot.empty() && random() % 2 == 0) {
      cell.provenance.manner = Provenance::Manner::repeated;
      cell.provenance.spared = random() % 4 == 0 ? Provenance::spares_all : random() % 4;
    }
    record.add(cell);
  }
  record.settle();
  return copy_of(record);
}

TEST_CASE("records with retractions and repeats merge to the same bytes in any order, grouping and repetition") {
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    std::vector<std::string> copies(2 + random() % 8);
    for (std::string& copy : copies) copy = arbitrary_record(random);
    const std::string merged = merged_anyhow(Kind::record, copies, random).whole_copy();
    for (int again = 0; again < 3; ++again) REQUIRE(merged_anyhow(Kind::record, copies, random).whole_copy() == merged);
  }
}

TEST_CASE("copies of an object merge to the same siblings in any order, grouping and repetition") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    std::array replicas{Held(Kind::object), Held(Kind::object), Held(Kind::object)};
    std::vector<std::string> copies;
    ObjectWrite write;
    for (int step = 0; step < 20; ++step) {
      const auto at = static_cast<std::uint32_t>(random() % replicas.size());
      if (copies.empty() || write.repeated || random() % 6 != 0) {
        write = {{std::string(random() % 8 == 0 ? 300'000 : 3, static_cast<char>('a' + step))}, random()};
        if (!copies.empty() && random() % 2 == 0)
          write.context = object_of_copy(copies[random() % copies.size()])->clock;
        write.overwrite = random() % 4 == 0;
      } else {
        write.repeated = true;
      }
      copies.push_back(replicas.at(at).update(write, at));
      if (random() % 2 == 0) replicas.at(random() % replicas.size()).merge(copies[random() % copies.size()]);
    }
    Held first = merged_anyhow(Kind::object, copies, random);
    Held second = merged_anyhow(Kind::object, copies, random);
    CHECK(first.value().digest() == second.value().digest());
    CHECK(object_in(first) == object_in(second));
  }
}

TEST_CASE("two overwrites that were both repeated do not cancel each other out") {
  const auto overwrite = [](std::uint64_t tag, bool repeated) {
    return ObjectWrite{{std::to_string(tag)}, tag, 0, {}, true, repeated};
  };
  // On each replica, one write's late first version replaces the other write's repetition.
  Held one(Kind::object);
  Held other(Kind::object);
  one.update(overwrite(1, true), 1);
  one.update(overwrite(2, false), 1);
  other.update(overwrite(2, true), 2);
  other.update(overwrite(1, false), 2);
  one.pull(other);
  CHECK(object_in(one).siblings.size() == 2);
}

TEST_CASE("deliveries and erases merge to the readings that a plain set would hold, in any order") {
  constexpr Nanos step = nanos_per_second;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    const std::uint64_t scale = seed % 10 == 0 ? 30'000 : 40;
    std::vector<std::string> copies;
    std::map<Reading, Generation> written;
    std::vector<Erase> removals;
    for (int change = 0; change < 12; ++change) {
      const auto first = static_cast<Nanos>(random() % (86'400 - 2 * scale) % (2 * scale)) * step;
      const std::size_t count = 1 + random() % scale;
      const auto generation = static_cast<Generation>(random() % 3);
      if (random() % 4 == 0) {
        removals.push_back({{first, first + static_cast<Nanos>(count) * step}, generation + 1});
        copies.push_back(encode_tagged(Kind::sensor_day, DayCopy{{generation + 1, 0, {removals.back()}, {}}, {}}));
        continue;
      }
      const auto value = static_cast<double>(random() % 2);
      const Nanos stride = step / static_cast<Nanos>(1 + random() % 2);
      copies.push_back(delivery(first, stride, count, value, {generation, 0}));
      for (std::size_t i = 0; i < count; ++i) {
        Generation& greatest = written[{first + static_cast<Nanos>(i) * stride, value}];
        greatest = std::max(greatest, generation);
      }
    }
    std::vector<Reading> expected;
    for (const auto& entry : written) {
      const auto removes = [&](const Erase& erase) {
        return erase.span.contains(entry.first.first) && erase.generation > entry.second;
      };
      if (std::ranges::none_of(removals, removes)) expected.push_back(entry.first);
    }
    Held first = merged_anyhow(Kind::sensor_day, copies, random);
    const Held second = merged_anyhow(Kind::sensor_day, copies, random);
    CHECK(first.value().digest() == second.value().digest());
    CHECK(readings_in(first) == expected);
  }
}

// Where writes did not know of each other, the order may decide if a reading stays. One exchange settles that.
TEST_CASE("replicas agree after withdrawals in any order, which spare what a live write delivered") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    std::vector<std::string> copies{delivery(0, 1, 3, 7.0, {4, 0})};
    for (int change = 0; change < 10; ++change) {
      const auto first = static_cast<Nanos>(random() % 8);
      const auto count = static_cast<Nanos>(1 + random() % 6);
      const auto generation = static_cast<Generation>(random() % 4);
      const auto writer = static_cast<WriterTag>(1 + random() % 3);
      const Withdrawal withdrawal{writer, {first, first + count}, generation + 2};
      const DayCopy undo{.facts = {.generation = withdrawal.generation, .withdrawals = {withdrawal}}};
      copies.push_back(random() % 3 == 0 ? encode_tagged(Kind::sensor_day, undo)
                                         : delivery(first, 1, static_cast<std::size_t>(count), 1.0,
                                                    {generation, 0, Writers(writer)}));
    }
    Held one = merged_anyhow(Kind::sensor_day, copies, random);
    Held other = merged_anyhow(Kind::sensor_day, copies, random);
    one.pull(other);
    other.pull(one);
    REQUIRE(one.value().digest() == other.value().digest());
    REQUIRE(readings_in(one) == readings_in(other));
    REQUIRE(std::ranges::count(readings_in(one), 7.0, &Reading::second) == 3);
  }
}

TEST_CASE("a replacing reading removes the older ones at its instant only, whichever comes first") {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::vector copies{delivery(0, 1, 3, 1.0), delivery(0, 2, 2, 2.0, {1, 1}), delivery(2, 1, 1, 3.0, {1, 0})};
  for (int round = 0; round < 20; ++round) {
    Held held = merged_anyhow(Kind::sensor_day, copies, random);
    CHECK(readings_in(held) == std::vector<Reading>{{0, 2.0}, {1, 1.0}, {2, 2.0}, {2, 3.0}});
  }
}

TEST_CASE("a tail has the digest that its readings will have once they are sealed") {
  Held held(Kind::sensor_day);
  held.merge(delivery(0, 10, 100, 1.0));
  const auto tail = held.value().open_tail();
  CHECK_FALSE(tail->absorb(delivery(500, 1, 1, 2.0)));  // Within the sealed readings.
  for (const Nanos time : {2000, 1500, 2000, 3000}) CHECK(tail->absorb(delivery(time, 7, 3, 2.0)));
  held.merge(tail->copy());
  CHECK(tail->digest() == held.value().digest());
  CHECK(readings_in(held).size() == 109);
}

TEST_CASE("readings that come a few at a time end in few chunks, and a repair sends only the part that differs") {
  constexpr Nanos step = nanos_per_second / 10;
  Held whole(Kind::sensor_day);
  Held behind(Kind::sensor_day);
  for (Nanos batch = 0; batch < 400; ++batch) {
    const std::string copy = delivery(batch * 1000 * step, step, 1000, static_cast<double>(batch) / 7);
    whole.merge(copy);
    if (batch != 399) behind.merge(copy);
  }
  CHECK(whole.value().part_ids().size() <= 400'000 / limits::chunk_readings + 4);
  Held empty(Kind::sensor_day);
  CHECK(behind.pull(whole) * 5 < empty.pull(whole));
  CHECK(behind.value().digest() == whole.value().digest());
  CHECK(empty.value().digest() == whole.value().digest());
}

TEST_CASE("a context survives the client, and an altered one is refused") {
  VersionVector clock;
  clock.add({7, 3});
  clock.add({2, 9});
  const std::string bytes = encode_context(clock);
  CHECK(*decode_context(bytes) == clock);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string altered = bytes;
    altered[i] = static_cast<char>(altered[i] ^ 1);
    CHECK_FALSE(decode_context(altered));
  }
}

}  // namespace
}  // namespace dendro
