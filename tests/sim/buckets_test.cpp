// Indexes, conditions, expiry and eviction, where replicas differ.
#include "storage/store/layout.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

const Key key = key_in("b", "k");

std::string listed(Scenario& cluster, Machine& via, const char* index = last_byte_index) {
  ScanSpec spec{{"default", "b"}};
  spec.index = index;
  std::string text;
  for (const Found& found : cluster.must(cluster.via(via).list(spec))) text += found.term + "=" + found.name + " ";
  return text;
}

void configure(Scenario& cluster, const std::function<void(BucketProps&)>& edit) {
  cluster.must(
      cluster.via(cluster.machines.front()).edit_bucket("b", [edit](BucketSettings& bucket) { edit(bucket.props); }));
}

TEST_CASE("an entry that each replica holds is not listed if their merge lacks it") {
  Scenario cluster;
  cluster.allow_mult("b");
  const std::vector<Machine*> replicas = cluster.preference(key);
  const auto first = cluster.must(cluster.via(*replicas[0]).put(key, "1x")).clock;
  cluster.world.run_for(1s);
  Quorums one;
  one.w = Quorum{1};
  // The second sibling comes from another replica, so that one context can cover it alone.
  cluster.lose_all(MessageType::sums);
  cluster.isolate({replicas[0]});
  VersionVector second = cluster.must(cluster.via(*replicas[1]).put(key, "2x")).clock;
  second.dots.erase(std::find(second.dots.begin(), second.dots.end(), first.dots.front()));
  cluster.heal();
  REQUIRE(cluster.read(*replicas[0], key) == Values{"1x", "2x"});
  cluster.isolate({replicas[0]});
  cluster.stop(*replicas[2]);
  cluster.must(cluster.via(*replicas[0], one).put(key, "y", first));
  cluster.must(cluster.via(*replicas[1], one).put(key, "z", second));
  cluster.heal();
  CHECK(listed(cluster, *replicas[0]) == "y=k z=k ");
}

TEST_CASE("where the latest write wins, a concurrent one that lost is in no index or listing") {
  Scenario cluster;
  configure(cluster, [](BucketProps& props) { props.last_write_wins = true; });
  const std::vector<Machine*> replicas = cluster.preference(key);
  cluster.must(cluster.via(*replicas[0]).put(key, "a"));
  cluster.isolate({replicas[0]});
  cluster.must(cluster.via(*replicas[0], sloppy()).put(key, "b"));
  std::string expected;
  SUBCASE("to a value") {
    cluster.must(cluster.via(*replicas[1]).put(key, "c"));
    expected = "c=k ";
  }
  SUBCASE("to a deletion") { cluster.must(cluster.via(*replicas[1]).remove(key)); }
  cluster.heal();
  CHECK(listed(cluster, *replicas[0]) == expected);
  CHECK(listed(cluster, *replicas[0], "").empty() == expected.empty());
}

Task<> race(Client client, Values seen, std::string value, Values& winners) {
  const auto written = co_await client.swap(key, seen, value);
  CHECK((written || written.error().code == Errc::conflict));
  if (written) winners.insert(value);
}

TEST_CASE("of conditional writes that race on a healthy cluster exactly one wins") {
  Scenario cluster(5);
  Values expected;
  for (int turn = 0; turn < 200; ++turn) {
    Values winners;
    for (int writer = 0; writer < 6; ++writer) {
      cluster.world.scope.spawn(
          race(cluster.via(*cluster.any_ready()), expected, fmt::format("{}.{}", turn, writer), winners));
      cluster.world.run_for(cluster.world.up_to(600us));
    }
    cluster.world.run_for(1s);
    REQUIRE(winners.size() == 1);
    expected = winners;
    REQUIRE(cluster.read(*cluster.any_ready(), key) == expected);
  }
}

TEST_CASE("a slow replica goes on ordering conditional writes, and no others, until it stalls") {
  Scenario cluster;
  const std::vector<Machine*> replicas = cluster.preference(key);
  const Client client = cluster.via(*replicas[2]);
  const Machine* orderer = nullptr;
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    if (orders_changes(type)) orderer = &to;
    return false;
  };
  for (const Duration delay : {Duration(150ms), Sickness::hang}) {
    replicas[0]->sickness.sync = delay;
    cluster.world.run_for(3s);
    cluster.must(client.put(key, "plain"));
    CHECK(orderer == replicas[1]);
    cluster.must(client.swap(key, {"plain"}, "swapped"));
    CHECK(orderer == replicas[delay == Sickness::hang ? 1 : 0]);
  }
}

TEST_CASE("every loop counts on a node as soon as it has restarted") {
  Scenario cluster;
  const std::vector<Machine*> replicas = cluster.preference(key);
  for (int turn = 0; turn < 20; ++turn) {
    cluster.stop(*replicas[0]);
    cluster.world.run_for(1s + turn * 37ms);
    cluster.restart(*replicas[0], 60ms);
    int ordered_elsewhere = 0;
    cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
      ordered_elsewhere += orders_changes(type) && &to != replicas[0] ? 1 : 0;
      return false;
    };
    for (int write = 0; write < 4; ++write) cluster.must(cluster.via(*replicas[2]).put(key, "v"));
    cluster.intercept = nullptr;
    CHECK(ordered_elsewhere == 0);
  }
}

TEST_CASE("conditional writes that win on both sides of a failover are both kept") {
  Scenario cluster;
  const std::vector<Machine*> replicas = cluster.preference(key);
  // Each of two replicas takes the other for dead, and the third hears both.
  cluster.cut = {{replicas[0], replicas[1]}, {replicas[1], replicas[0]}};
  cluster.world.run_for(3s);
  Values expected;
  for (int turn = 0; expected.size() < 2; ++turn) {
    REQUIRE(turn < 20);
    Values winners;
    for (const int side : {0, 1}) {
      cluster.world.scope.spawn(
          race(cluster.via(*replicas[side]), expected, fmt::format("{}.{}", turn, side), winners));
    }
    cluster.world.run_for(1s);
    REQUIRE(cluster.read(*replicas[2], key) == (expected = winners));
  }
}

TEST_CASE("a deletion that finds the work of a drop that failed puts it on a quorum") {
  Scenario cluster;
  const std::vector<Machine*> replicas = cluster.preference(key);
  cluster.must(cluster.via(*replicas[0]).put(key, "v"));
  cluster.world.run_for(1s);
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    return type == MessageType::sums ||
           (&to != replicas[0] && (type == MessageType::apply || type == MessageType::pull));
  };
  REQUIRE_FALSE(cluster.attempt(cluster.via(*replicas[0]).drop("b")));
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    return type == MessageType::sums || (&to != replicas[0] && type == MessageType::pull);
  };
  SUBCASE("of the key") { cluster.must(cluster.via(*replicas[0]).remove(key)); }
  SUBCASE("of the bucket") { CHECK(cluster.must(cluster.via(*replicas[0]).drop("b")) == 0); }
  cluster.stop(*replicas[0]);
  cluster.intercept = nullptr;
  CHECK(cluster.read(*replicas[1], key).empty());
}

TEST_CASE("a dropped bucket of many pages of keys is reaped to the last row") {
  Scenario cluster;
  constexpr std::uint64_t keys = 5000;
  for (std::uint64_t name = 0; name < keys; ++name)
    cluster.must(cluster.via(cluster.machines[0]).put(key_in("b", std::to_string(name)), "v"));
  CHECK(cluster.must(cluster.via(cluster.machines[1]).drop("b")) == keys);
  cluster.world.run_for(2min);
  for (const Machine& machine : cluster.machines) {
    CHECK(
        std::ranges::all_of(*machine.disk->rows(), [](const auto& row) { return row.first.front() == layout::meta; }));
  }
}

TEST_CASE("values expire by a majority of the clocks, and then stay gone") {
  Scenario cluster;
  configure(cluster, [](BucketProps& props) { props.ttl = Duration(1min).count(); });
  const std::vector<Machine*> replicas = cluster.preference(key);
  cluster.must(cluster.via(*replicas[1]).put(key, "v"));
  replicas[0]->skew = 24h;
  cluster.world.run_for(30s);
  CHECK(listed(cluster, *replicas[1]) == "v=k ");
  replicas[0]->skew = {};

  cluster.stop(*replicas[2]);
  SUBCASE("it is not written again") {
    cluster.world.run_for(31s);
    CHECK(cluster.read(*replicas[1], key).empty());
    cluster.world.run_for(30s);
    replicas[2]->skew = -24h;
    cluster.restart(*replicas[2]);
    CHECK(cluster.read(*replicas[2], key).empty());
    CHECK(listed(cluster, *replicas[2]).empty());
    cluster.world.run_for(2min);
    CHECK(cluster.copies_of(key) == 0);
  }
  SUBCASE("a node that missed a later write does not expire it") {
    cluster.must(cluster.via(*replicas[1]).put(key, "w"));
    cluster.stop(*replicas[0]);
    cluster.stop(*replicas[1]);
    cluster.restart(*replicas[2], 35s);
    cluster.restart(*replicas[0], 15s);
    CHECK(listed(cluster, *replicas[2]) == "w=k ");
  }
  for (const Machine& machine : cluster.machines) CHECK(derived_rows_are_right(machine));
}

TEST_CASE("nodes with unequal shares evict the same values, and repair does not fetch them back") {
  Scenario cluster(5);
  configure(cluster, [](BucketProps& props) {
    props.backend = Backend::memory;
    props.memory_limit = 100'000;
  });
  for (int name = 1000; name < 1400; ++name) {
    cluster.must(cluster.via(*cluster.any_ready()).put(key_in("b", std::to_string(name)), std::string(1000, 'v')));
  }
  cluster.world.run_for(10s);
  const auto kept = cluster.must(cluster.via(cluster.machines[0]).list({{"default", "b"}}));
  REQUIRE(kept.size() > 40);
  CHECK(kept.size() < 100);
  CHECK(kept.front().name == std::to_string(1400 - kept.size()));
  const std::uint64_t listings = cluster.requests_sent[MessageType::list];
  cluster.world.run_for(3 * cluster.timing.anti_entropy);
  CHECK(cluster.requests_sent[MessageType::list] == listings);
  for (const Machine& machine : cluster.machines) CHECK(digests_on(machine).empty());
}

Task<> make_durable(Client client, Status& outcome) {
  auto change = client.edit_bucket("b", [](BucketSettings& bucket) { bucket.props.backend = Backend::disk; });
  outcome = co_await change;
}

TEST_CASE("a write that races with a change of back end ends on the disk") {
  int both_made = 0;
  for (Duration head_start{}; head_start < 20ms; head_start += 500us) {
    Scenario cluster;
    configure(cluster, [](BucketProps& props) { props.backend = Backend::memory; });
    Status changed = error(Errc::unknown, "it has not ended");
    cluster.world.scope.spawn(make_durable(cluster.via(cluster.machines[0]), changed));
    cluster.world.run_for(head_start);
    cluster.must(cluster.via(cluster.machines[1], {.w = Quorum::all}).put(key, "v"));
    const bool raced = !changed;
    cluster.world.run_for(1s);
    both_made += raced && changed ? 1 : 0;
    CHECK(cluster.copies_of(key) == (changed ? 3 : 0));
  }
  CHECK(both_made > 0);
}

TEST_CASE("a deleted key moves between the back ends when it is written again") {
  Scenario cluster;
  Machine& node = cluster.machines.front();
  for (const Backend backend : {Backend::disk, Backend::memory, Backend::disk}) {
    configure(cluster, [backend](BucketProps& props) { props.backend = backend; });
    cluster.must(cluster.via(node).put(key, std::string(limits::part_bytes + 1, 'v')));
    cluster.world.run_for(100ms);
    CHECK(cluster.copies_of(key) == (backend == Backend::disk ? 3 : 0));
    CHECK(listed(cluster, node) == "v=k ");
    CHECK(derived_rows_are_right(node));
    cluster.must(cluster.via(node).remove(key));
    CHECK(listed(cluster, node, "").empty());
  }
}

TEST_CASE("a drop takes a key whose deletion has reached only one replica") {
  Scenario cluster;
  cluster.lose_all(MessageType::sums);
  cluster.stop(cluster.machines[2]);
  cluster.must(cluster.via(cluster.machines[0]).put(key, "v"));
  cluster.stop(cluster.machines[0]);
  Quorums alone;
  alone.r = alone.w = Quorum{1};
  cluster.must(cluster.via(cluster.machines[1], alone).remove(key));
  cluster.restart(cluster.machines[2]);
  cluster.must(cluster.via(cluster.machines[1]).drop("b"));
  cluster.stop(cluster.machines[1]);
  cluster.restart(cluster.machines[0]);
  CHECK(cluster.read(cluster.machines[0], key).empty());
}

}  // namespace
}  // namespace dendro::sim
