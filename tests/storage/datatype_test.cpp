#include <algorithm>
#include <deque>
#include <random>
#include <set>

#include "base/hash.h"
#include "storage/datatype/datatype_value.h"
#include "storage/datatype/sketch.h"
#include "tests/support/replica.h"

namespace dendro {
namespace {

using Strings = std::vector<std::string>;
using Random = std::mt19937_64;

Result<DatatypeOutcome> operate(Replica& replica, std::uint32_t boot, Operation operation, Lifetime lifetime = {1, 0}) {
  static std::uint64_t operations = 0;
  const DatatypeUpdate update{.operation = std::move(operation), .lifetime = lifetime, .random = ++operations};
  TRY_ASSIGN(const std::string outcome, replica.update(encode_tagged(Kind::datatype, update), boot));
  return decode<DatatypeOutcome>(outcome, "outcome");
}

Step step(Verb verb, Strings arguments = {}, std::int64_t start = 0, std::int64_t stop = 0) {
  return {verb, std::string(root_node), std::move(arguments), start, stop};
}

Contents contents_of(const Replica& replica, std::optional<ItemRange> range = {}) {
  const std::string answer = replica.answer(encode_tagged(Kind::datatype, range));
  return answer.empty() ? Contents{} : *decode<Contents>(answer, "contents");
}

std::map<std::string, std::string> payloads_of(const Contents& contents) {
  std::map<std::string, std::string> payloads;
  const std::vector<Entry> entries = *unpack_entries(contents.entries);
  for (const Entry& entry : entries) payloads.emplace(entry.path, entry.payload);
  return payloads;
}

// Long enough for a few dozen to fill several pages.
std::string element(std::uint64_t number) { return std::to_string(number) + std::string(number % 7 * 300, '.'); }

Strings elements(Random& random, std::uint64_t count_max) {
  Strings some(1 + random() % count_max);
  for (std::string& each : some) each = element(random() % 150);
  return some;
}

Operation random_operation(Random& random, std::string_view type) {
  if (type == "counter") return {{step(Verb::increment, {std::to_string(static_cast<int>(random() % 99) - 49)})}};
  if (type == "hll") return {{step(Verb::observe, elements(random, 40), random() % 9 == 0 ? 10 : 14)}};
  if (type == "gset") return {{step(Verb::add, elements(random, 8))}};
  if (type == "set")
    return {{random() % 3 == 0 ? step(Verb::remove, elements(random, 4)) : step(Verb::add, elements(random, 8))}};
  if (type == "list") {
    const std::array verbs{Verb::push_back, Verb::push_front, Verb::push_back, Verb::pop_front, Verb::pop_back};
    if (random() % 20 == 0) return {{step(Verb::trim, {}, 2, -3)}};
    return {{step(verbs.at(random() % verbs.size()), elements(random, 8), 3)}};
  }
  const std::array verbs{Verb::increment, Verb::add,     Verb::remove, Verb::assign,
                         Verb::enable,    Verb::disable, Verb::clear};
  const Verb verb = verbs.at(random() % verbs.size());
  const std::string inner = field_node(root_node, "inner_map");
  const std::string name = verb == Verb::increment ? "a_counter"
                           : verb == Verb::assign  ? "a_register"
                           : verb >= Verb::enable  ? "a_flag"
                                                   : "a_set";
  if (verb == Verb::clear) return {{{verb, random() % 4 == 0 ? inner : field_node(inner, "a_counter")}}};
  return {{{Verb::touch, inner},
           {verb, field_node(inner, name), verb == Verb::increment ? Strings{"3"} : elements(random, 8)}}};
}

// Three replicas, whose copies are lost, late, repeated and out of order.
struct Trio {
  std::array<Replica, 3> replicas{Replica(Kind::datatype), Replica(Kind::datatype), Replica(Kind::datatype)};
  std::array<std::uint32_t, 3> boots{1, 2, 3};
  Strings copies;

  void disturb(Random& random) {
    const std::size_t at = random() % 3;
    if (random() % 40 == 0) boots.at(at) += 3;
    if (random() % 8 == 0) replicas.at(at).pull(replicas.at(random() % 3));
    for (std::uint64_t left = copies.empty() ? 0 : random() % 4; left > 0; --left) {
      const auto merged = replicas.at(random() % 3)
                              .merge(copies[copies.size() - 1 - random() % std::min<std::size_t>(copies.size(), 4)]);
      REQUIRE((merged || merged.error().code == Errc::conflict));
    }
  }
};

void check_merge_laws(const std::array<Replica, 3>& replicas) {
  std::set<std::pair<std::uint64_t, std::string>> results;
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    Replica left = replicas.at(order[0]);
    left.pull(replicas.at(order[1]));
    REQUIRE(left.merge(replicas.at(order[2]).extract()));
    Replica inner = replicas.at(order[1]);
    inner.pull(replicas.at(order[2]));
    Replica right = replicas.at(order[0]);
    for (int times = 0; times < 2; ++times) REQUIRE(right.merge(inner.extract()));
    for (const Replica* const merged : {&left, &right}) results.emplace(merged->digest(), contents_of(*merged).entries);
  } while (std::ranges::next_permutation(order).found);
  CHECK(results.size() == 1);
}

}  // namespace

TEST_CASE("each data type merges in any order and any number of times, and its digest tells its contents") {
  std::size_t most_parts = 0;
  for (const std::string_view type : {"counter", "set", "gset", "map", "hll", "list"}) {
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      INFO(type, " with seed ", seed);
      Random random(seed);
      Trio trio;
      std::map<std::uint64_t, std::string> by_digest;
      VersionVector read_earlier;
      for (int turn = 1; turn <= 160; ++turn) {
        const std::size_t at = random() % 4 == 0 ? random() % 3 : 0;
        Replica& replica = trio.replicas.at(at);
        Operation operation = random_operation(random, type);
        if (random() % 2 == 0) operation.context = read_earlier;
        if (random() % 5 == 0) read_earlier = contents_of(replica).clock;
        if (const auto outcome = operate(replica, trio.boots.at(at), operation)) trio.copies.push_back(outcome->copy);
        if (random() % 90 == 0 && replica.digest() != 0) trio.copies.push_back(replica.load()->erasure());
        trio.disturb(random);
        for (const Replica& each : trio.replicas) {
          const std::string entries = contents_of(each).entries;
          REQUIRE(static_cast<bool>(by_digest.try_emplace(each.digest(), entries).first->second == entries));
          most_parts = std::max(most_parts, each.part_count());
        }
        if (turn % 80 == 0) check_merge_laws(trio.replicas);
      }
    }
  }
  CHECK(most_parts > 5);
}

TEST_CASE("a set holds the additions that no removal had seen, and a counter the sum of all increments") {
  const std::string set = field_node(root_node, "a_set");
  const std::string counter = field_node(root_node, "a_counter");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    Trio trio;
    std::multimap<std::string, VersionVector> additions;
    std::int64_t sum = 0;
    std::array<VersionVector, 3> read_earlier;
    for (int turn = 0; turn < 300; ++turn) {
      const std::size_t at = random() % 3;
      const Step change{random() % 3 == 0 ? Verb::remove : Verb::add, set, elements(random, 6)};
      const Step increment{Verb::increment, counter, {std::to_string(turn - 100)}};
      trio.copies.push_back(
          operate(trio.replicas.at(at), trio.boots.at(at), {{change, increment}, read_earlier.at(at)})->copy);
      sum += turn - 100;
      const VersionVector clock = contents_of(trio.replicas.at(at)).clock;
      for (const std::string& each : change.arguments) {
        if (change.verb == Verb::add) additions.emplace(each, clock);
        std::erase_if(additions, [&](const auto& added) {
          return change.verb == Verb::remove && added.first == each && read_earlier.at(at).covers(added.second);
        });
      }
      if (random() % 3 == 0) read_earlier.at(at) = clock;
      trio.disturb(random);
    }
    for (const Replica& other : trio.replicas) trio.replicas[0].pull(other);
    std::map<std::string, std::string> expected{{set, ""}, {counter, "t" + std::to_string(sum)}};
    for (const auto& [each, clock] : additions) expected[element_path(set, each)];
    CHECK(static_cast<bool>(payloads_of(contents_of(trio.replicas[0])) == expected));
  }
}

TEST_CASE("an operation of thousands of steps does what they do one by one, also on another replica") {
  for (const std::string_view type : {"list", "set", "map"}) {
    Random random(9);
    std::array<Replica, 3> replicas{Replica(Kind::datatype), Replica(Kind::datatype), Replica(Kind::datatype)};
    auto& [stepwise, at_once, other] = replicas;
    Operation all;
    for (int turn = 0; turn < 1500; ++turn) {
      Operation one = random_operation(random, type);
      if (one.steps.back().verb == Verb::add) one.steps.back().arguments.push_back(std::to_string(random()));
      if (!operate(stepwise, 1, one)) continue;
      all.steps.insert(all.steps.end(), one.steps.begin(), one.steps.end());
    }
    const auto outcome = operate(at_once, 1, all);
    REQUIRE(outcome);
    REQUIRE(other.merge(outcome->copy));
    const auto shown = [&](const Replica& replica) {
      Strings texts;
      for (const auto& [path, payload] : payloads_of(contents_of(replica)))
        texts.push_back(type == "list" ? payload : path + payload);
      return texts;
    };
    CHECK(static_cast<bool>(shown(at_once) == shown(stepwise) && shown(other) == shown(stepwise)));
  }
}

TEST_CASE("a list behaves as a deque") {
  Random random(5);
  Replica replica(Kind::datatype);
  std::deque<std::string> model;
  for (int turn = 0; turn < 1500; ++turn) {
    const Operation operation = random_operation(random, "list");
    const Step& done = operation.steps.front();
    Strings popped;
    if (done.verb == Verb::push_back || done.verb == Verb::push_front) {
      model.insert(done.verb == Verb::push_back ? model.end() : model.begin(), done.arguments.begin(),
                   done.arguments.end());
    } else if (done.verb == Verb::trim) {
      model = model.size() > 4 ? std::deque(model.begin() + 2, model.end() - 2) : std::deque<std::string>();
    }
    for (int left = 3; left > 0 && !model.empty() && (done.verb == Verb::pop_front || done.verb == Verb::pop_back);
         --left) {
      popped.push_back(done.verb == Verb::pop_front ? model.front() : model.back());
      done.verb == Verb::pop_front ? model.pop_front() : model.pop_back();
    }
    REQUIRE(static_cast<bool>(operate(replica, 1, operation)->popped == popped));

    const auto size = std::ssize(model);
    const auto start = static_cast<std::int64_t>(random() % (model.size() + 2));
    const Contents range =
        contents_of(replica, ItemRange{start < size && turn % 2 == 0 ? start - size : start, start + 4});
    REQUIRE(range.length == model.size());
    Strings shown;
    for (const auto& [path, payload] : payloads_of(range)) shown.push_back(payload.substr(1));
    REQUIRE(static_cast<bool>(
        shown == Strings(model.begin() + std::min(start, size), model.begin() + std::min(start + 5, size))));
  }
}

TEST_CASE("adding to a large set, or working a long queue, stores and sends little more than a small one does") {
  const auto bytes_per_operation = [](Verb verb, int size) {
    Replica replica(Kind::datatype);
    Strings first(size);
    for (int i = 0; i < size; ++i) first[i] = std::to_string(mix64(i));
    REQUIRE(operate(replica, 1, {{step(verb, first)}}));
    const std::size_t before = replica.bytes_written();
    std::size_t sent = 0;
    constexpr int count = 1000;
    for (int i = 0; i < count; ++i) {
      Operation operation{{step(verb, {std::to_string(mix64(size + i))})}};
      if (verb == Verb::push_back) operation.steps.push_back(step(Verb::pop_front, {}, 1));
      sent += operate(replica, 1, operation)->copy.size();
    }
    return (replica.bytes_written() - before + sent) / count;
  };
  for (const Verb verb : {Verb::add, Verb::push_back})
    CHECK(bytes_per_operation(verb, 100'000) < 2 * bytes_per_operation(verb, 20));
}

TEST_CASE("a sketch is within three standard errors, also once its precision is lowered") {
  Replica replica(Kind::datatype);
  std::uint64_t added = 0;
  for (const std::uint64_t count : {1U, 10U, 1000U, 30'000U, 300'000U}) {
    Strings more;
    while (added < count) more.push_back(std::to_string(added++));
    REQUIRE(operate(replica, 1, {{step(Verb::observe, more, 14)}}));
    for (const std::uint8_t precision : {14, 9}) {
      Sketch sketch(precision);
      for (const auto& [path, payload] : payloads_of(contents_of(replica)))
        sketch.add(path.substr(2), payload.substr(1));
      CHECK(std::abs(static_cast<double>(sketch.estimate()) / static_cast<double>(count) - 1) <
            3 * 1.04 / std::sqrt(1U << precision));
    }
  }
}

TEST_CASE("an operation fails whole, and one on an expired value starts from nothing") {
  Replica replica(Kind::datatype);
  REQUIRE(operate(replica, 1, {{step(Verb::add, {"old"})}}, {1, 10}));
  const std::uint64_t digest = replica.digest();
  CHECK(operate(replica, 1, {{step(Verb::add, {"a"}), step(Verb::remove, {"absent"})}}).error().code ==
        Errc::not_found);
  CHECK(replica.digest() == digest);
  REQUIRE(operate(replica, 2, {{step(Verb::add, {"new"})}}, {10, 20}));
  CHECK(payloads_of(contents_of(replica)) == std::map<std::string, std::string>{{element_path(root_node, "new"), ""}});
  CHECK(replica.load()->expires() == 20);
}

}  // namespace dendro
