#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

const Key key = key_in("b", "k");

TEST_CASE("a node that lost data counts toward no quorum until it has it back") {
  Scenario cluster;
  Machine& loser = cluster.machines[0];
  Machine& holder = cluster.machines[1];
  Machine& stale = cluster.machines[2];
  cluster.lose_all(MessageType::sums);
  cluster.stop(stale);
  cluster.must(cluster.via(loser).put(key, "v"));
  cluster.stop(loser);
  cluster.restart(stale);
  SUBCASE("its disk is wiped") { loser.disk = std::make_unique<MemoryEngine>(); }
  SUBCASE("its disk is damaged") {
    loser.disk->lose([](const std::string& row) { return row.front() == 'h'; });
  }
  cluster.lose_all(MessageType::list);
  cluster.restart(loser);
  cluster.stop(holder);
  cluster.intercept = nullptr;
  cluster.world.run_for(5s);
  for (Machine* const machine : {&loser, &stale})
    CHECK(cluster.attempt(cluster.via(*machine).get(key)).error().code == Errc::unavailable);

  cluster.restart(holder);
  REQUIRE(cluster.attempt(settle_ring(cluster)));
  cluster.world.run_for(2s);
  cluster.stop(holder);
  CHECK(cluster.read(loser, key) == Values{"v"});
}

TEST_CASE("a new replica gets a write that only some of the old ones hold") {
  Scenario cluster;
  cluster.lose_all(MessageType::sums);
  // Each key is written while one node is down, so that whichever old replica is asked first lacks some.
  std::vector<Key> keys;
  for (std::size_t missing = 0; missing < 3; ++missing) {
    cluster.stop(cluster.machines[missing]);
    for (int i = 0; i < 20; ++i) {
      cluster.must(cluster.via(cluster.machines[(missing + 1) % 3])
                       .put(keys.emplace_back(key_in("b", std::to_string(keys.size()))), "v"));
    }
    cluster.restart(cluster.machines[missing]);
  }
  cluster.intercept = [](const Machine& /*from*/, const Machine& /*to*/, MessageType type) {
    return type == MessageType::sums || type == MessageType::pull;  // No repair and no handoff.
  };
  Machine& newcomer = cluster.add_machine();
  cluster.restart(newcomer);
  REQUIRE(cluster.attempt(settle_ring(cluster)));
  const auto held = digests_on(newcomer);
  for (const Key& each : keys) {
    const auto order = cluster.preference(each);
    CHECK(held.contains(each) == (order.back() != &newcomer));
  }
}

TEST_CASE("a read repairs the replica that missed a write") {
  Scenario cluster;
  cluster.lose_all(MessageType::sums);
  cluster.stop(cluster.machines[2]);
  cluster.must(cluster.via(cluster.machines[0]).put(key, "v"));
  cluster.restart(cluster.machines[2], 5s);
  REQUIRE(cluster.copies_of(key) == 2);
  cluster.read(cluster.machines[0], key);
  cluster.world.run_for(100ms);
  CHECK(cluster.copies_of(key) == 3);
}

TEST_CASE("a node that has not heard of a member can remove it") {
  Scenario cluster;
  Machine& behind = cluster.machines[2];
  cluster.intercept = [&](const Machine& from, const Machine& to, MessageType type) {
    return type == MessageType::exchange && (&from == &behind || &to == &behind);
  };
  Machine& newcomer = cluster.add_machine();
  cluster.start(newcomer);
  cluster.world.run_for(10s);
  cluster.stop(newcomer);
  REQUIRE(document_on(behind).members.size() == 3);
  cluster.intercept = nullptr;
  CHECK(cluster.attempt(cluster.via(behind).stage(Departure::remove, newcomer.address)));
}

TEST_CASE("a removed node is turned away, and so is one of another cluster") {
  Scenario cluster(4);
  Machine& outcast = cluster.machines[3];
  const Client client = cluster.via(cluster.machines[0]);
  CHECK(cluster.attempt(client.stage(Departure::remove, outcast.address)).error().code == Errc::conflict);
  cluster.stop(outcast);
  SUBCASE("removed") {
    cluster.must(client.stage(Departure::remove, outcast.address));
    REQUIRE(cluster.attempt(settle_ring(cluster)));
    cluster.restart(outcast, 2s);
    CHECK(outcast.farewell.value().code == Errc::not_a_member);
  }
  SUBCASE("of another cluster, at a member's address") {
    Cluster other(2, 4);
    other.crash(other.machines[3]);
    other.world.run_for(50ms);
    std::swap(outcast.disk, other.machines[3].disk);
    cluster.restart(outcast, 2s);
    CHECK(cluster.attempt(cluster.via(outcast).put(key, "v")).error().code == Errc::unavailable);
    CHECK_FALSE(cluster.must(client.status()).nodes.at(3).report);
    CHECK(cluster.copies_of(key) == 0);
  }
}

TEST_CASE("a cluster that has lost its majority for good can be rebuilt from a survivor") {
  Scenario cluster;
  Machine& survivor = cluster.machines[0];
  cluster.must(cluster.via(survivor).put(key, "v"));
  cluster.world.run_for(100ms);
  for (Machine& machine : cluster.machines) cluster.stop(machine);
  survivor.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
  REQUIRE(give_up_on_majority(*survivor.disk, {cluster.machines[1].address, cluster.machines[2].address}));
  cluster.restart(survivor);
  Machine& newcomer = cluster.add_machine();
  cluster.restart(newcomer);
  REQUIRE(cluster.attempt(settle_ring(cluster)));
  CHECK(cluster.read(newcomer, key) == Values{"v"});
  CHECK(document_on(newcomer).members.size() == 2);
}

TEST_CASE("a full disk refuses writes and takes deletes, while reads go on") {
  Scenario cluster;
  const Client client = cluster.via(cluster.machines[0]);
  cluster.must(client.put(key, "v"));
  for (Machine& machine : cluster.machines) machine.disk->full = true;
  const Error refusal = cluster.attempt(client.put(key, "w")).error();
  CHECK(refusal.code == Errc::unavailable);
  CHECK(refusal.message.find("the disk is full") != std::string::npos);
  CHECK(cluster.read(cluster.machines[1], key) == Values{"v"});
  cluster.must(client.remove(key));
  for (Machine& machine : cluster.machines) machine.disk->full = false;
  cluster.must(client.put(key, "w"));
}

TEST_CASE("once a frozen node is known to be down, it costs a request no wait") {
  Scenario cluster;
  const auto nodes = cluster.preference(key);
  nodes[0]->frozen_until = cluster.world.now() + 1h;
  cluster.world.run_for(cluster.timing.down_after + 300ms);
  const Duration begun = cluster.world.now();
  cluster.must(cluster.via(*nodes[1]).put(key, "v"));
  CHECK(cluster.read(*nodes[2], key) == Values{"v"});
  CHECK(cluster.world.now() - begun < cluster.timing.tick);
}

TEST_CASE("a member that is behind does not take over what a removed node was told") {
  Scenario cluster;
  Machine& behind = cluster.machines[2];
  Machine& removed = cluster.add_machine();
  cluster.restart(removed, 1s);
  cluster.allow_mult("b");
  cluster.isolate({&behind, &removed});
  cluster.must(cluster.via(cluster.machines[0]).stage(Departure::remove, removed.address));
  // It stops only once it has stored the news.
  removed.sickness.sync = 900ms;
  cluster.cut.erase({&removed, &cluster.machines[0]});
  cluster.cut.erase({&cluster.machines[0], &removed});
  cluster.world.run_for(4s);
  REQUIRE(removed.farewell);
  cluster.heal();
  cluster.world.run_for(2s);
  CHECK(document_on(behind) == document_on(cluster.machines[0]));
  CHECK(document_on(behind).buckets.size() == 1);
}

}  // namespace
}  // namespace dendro::sim
