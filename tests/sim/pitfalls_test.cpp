// Twelve ways in which stores of this kind have lost data.
#include "coordinator/sensors/companies.h"
#include "ring/placement/claim.h"
#include "storage/store/layout.h"
#include "tests/sim/scenario.h"
#include "tests/sim/setting.h"

namespace dendro::sim {
namespace {

const Key key = key_in("b", "k");

std::unique_ptr<MemoryEngine> copy_of(const MemoryEngine& disk) {
  Batch rows;
  for (const auto& [row, value] : *disk.rows()) rows.changes.push_back({row, value});
  auto copy = std::make_unique<MemoryEngine>();
  INVARIANT(copy->commit(rows));
  return copy;
}

void forget(Machine& machine, const Key& forgotten) {
  Batch batch;
  batch.erase(layout::row_in(layout::heads, forgotten.bytes()));
  batch.erase(layout::ring_row(forgotten));
  machine.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
  INVARIANT(machine.disk->commit(batch));
}

TEST_CASE("two clients that take turns to write and read leave two siblings") {
  Scenario cluster;
  cluster.allow_mult("b");
  std::array<std::optional<VersionVector>, 2> contexts;
  for (std::size_t turn = 0; turn < 101; ++turn) {
    const Client client = cluster.via(cluster.machines[turn % 3]);
    cluster.must(client.put(key, std::to_string(turn), contexts.at(turn % 2)));
    contexts.at(turn % 2) = cluster.must(client.get(key)).clock;
  }
  CHECK(cluster.read(cluster.machines[0], key) == Values{"99", "100"});
}

TEST_CASE("a replica that has forgotten a key does not reuse its dots") {
  Scenario cluster;
  cluster.allow_mult("b");
  cluster.lose_all(MessageType::sums);
  Machine& first = *cluster.preference(key).front();
  std::unique_ptr<MemoryEngine> old_copy;
  std::optional<VersionVector> context;
  for (int write = 1; write <= 5; ++write) {
    context = cluster.must(cluster.via(first).put(key, std::to_string(write), context)).clock;
    if (write == 2) old_copy = copy_of(*first.disk);
  }
  SUBCASE("it loses the key while it runs") { forget(first, key); }
  SUBCASE("it starts from an old copy of its folder") {
    cluster.stop(first);
    first.disk = std::move(old_copy);
    cluster.restart(first);
  }
  SUBCASE("a stale replica repairs it first") {
    Machine& stale = *cluster.preference(key)[1];
    cluster.stop(stale);
    cluster.must(cluster.via(first).put(key, "5", context));
    cluster.restart(stale);
    forget(first, key);
    cluster.isolate({cluster.preference(key)[2]});
    cluster.read(first, key);
    cluster.heal();
  }
  cluster.must(cluster.via(first).put(key, "new"));
  cluster.intercept = nullptr;
  cluster.world.run_for(5s);
  CHECK(cluster.read(first, key) == Values{"5", "new"});
}

TEST_CASE("a dot that its replica loses after it has left is not used again") {
  Scenario cluster;
  cluster.allow_mult("b");
  cluster.lose_all(MessageType::sums);
  const auto replicas = cluster.preference(key);
  Machine& first = *replicas[0];
  const Client client = cluster.via(*replicas[1]);
  cluster.must(client.put(key, "one"));
  cluster.world.run_for(100ms);
  const auto before = digests_on(first);
  const auto sync = std::exchange(first.disk->on_sync, [] { return MemoryEngine::Sync::fails_unwritten; });
  cluster.must(client.put(key, "lost"));
  cluster.world.run_for(10ms);
  REQUIRE(digests_on(first) == before);
  first.disk->on_sync = sync;
  first.disk->recover();
  SUBCASE("it goes on after the failed sync") { cluster.world.run_for(3s); }
  SUBCASE("it restarts") { cluster.restart(first, 3s); }
  REQUIRE(digests_on(first) == before);
  const Object written = cluster.must(client.put(key, "two"));
  CHECK(values_of(written) == Values{"one", "two"});  // So the first replica has ordered it.
  CHECK(cluster.read(*replicas[2], key) == Values{"lost", "one", "two"});
}

TEST_CASE("a replica that has ordered a write counts toward its quorum only once it has synced it") {
  Scenario cluster;
  const auto replicas = cluster.preference(key);
  cluster.stop(*replicas[2]);
  replicas[0]->disk->on_sync = [] { return MemoryEngine::Sync::fails_unwritten; };
  CHECK(cluster.attempt(cluster.via(*replicas[1]).put(key, "v")).error().code == Errc::unknown);
}

TEST_CASE("a tombstone is reaped only when no copy of the value can be left") {
  Scenario cluster(4);
  const auto nodes = cluster.preference(key);
  const Client client = cluster.via(*nodes[0]);
  cluster.must(client.put(key, "old"));
  cluster.world.run_for(100ms);
  const auto old_copy = copy_of(*nodes[2]->disk);
  Machine* away = nodes[2];
  SUBCASE("a replica is down") {}
  SUBCASE("the value is parked on a stand-in") {
    cluster.stop(*nodes[2]);
    cluster.world.run_for(1s);
    cluster.must(cluster.via(*nodes[0], sloppy()).put(key, "parked"));
    cluster.world.run_for(10ms);
    away = nodes[3];
    REQUIRE(digests_on(*away).contains(key));
  }
  SUBCASE("a former owner has yet to hand it off") {
    cluster.must(client.stage(Departure::leave, away->address));
    cluster.stop(*away);
    cluster.must(client.rebalance());
    cluster.world.run_for(3s);
    REQUIRE_FALSE(document_on(*nodes[0]).change);
  }
  cluster.stop(*away);
  if (away != nodes[2]) cluster.restart(*nodes[2]);
  cluster.must(client.remove(key));
  cluster.world.run_for(60s);
  CHECK(digests_on(*nodes[0]).contains(key));

  cluster.restart(*away, 30s);
  CHECK(cluster.copies_of(key) == 0);
  CHECK(cluster.read(*nodes[1], key).empty());

  cluster.stop(*nodes[2]);
  nodes[2]->disk = copy_of(*old_copy);
  cluster.restart(*nodes[2], 10s);
  CHECK(nodes[2]->farewell);
  CHECK(cluster.read(*nodes[1], key).empty());
}

TEST_CASE("a tombstone that one replica still holds does not swallow what is written after the reap") {
  Scenario cluster;
  const Client client = cluster.via(*cluster.preference(key).front());
  const std::vector<Point> points = points_from(first_day, nanos_per_hour, 3);
  const Key day = header_key(company, {"S", "1"}, day_of(first_day));
  cluster.must(client.put(key, "old"));
  cluster.must(client.write("S", points));
  cluster.must(client.remove(key));
  cluster.must(client.erase("S", all_time));
  Machine* laggard = cluster.preference(key)[2] == cluster.preference(day)[0] ? cluster.preference(key)[1]
                                                                              : cluster.preference(key)[2];
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    return type == MessageType::sums || (type == MessageType::drop && &to == laggard);
  };
  cluster.world.run_for(30s);
  REQUIRE(cluster.copies_of(key) == 1);
  REQUIRE(cluster.copies_of(day) == 1);

  cluster.isolate({laggard});
  cluster.must(client.put(key, "new"));
  cluster.must(client.write("S", points));
  cluster.intercept = nullptr;
  cluster.heal();
  cluster.world.run_for(5s);
  CHECK(cluster.read(*laggard, key) == Values{"new"});
  CHECK(cluster.must(client.readings())["S"] == points);
}

TEST_CASE("reads see every write while nodes join and leave, also through a node that is kept on the old ring") {
  Scenario cluster(4);
  Machine& behind = cluster.machines[3];
  for (int added = 0; added < 3; ++added) cluster.start(cluster.add_machine());
  cluster.world.run_for(1s);
  const Client current = cluster.via(cluster.machines[0]);
  cluster.must(current.stage(Departure::leave, cluster.machines[1].address));
  cluster.intercept = [&](const Machine& from, const Machine& to, MessageType type) {
    return type == MessageType::exchange && (&from == &behind || &to == &behind);
  };
  for (const Machine& machine : cluster.machines) cluster.cut.emplace(&machine, &behind);
  cluster.world.run_for(2s);
  cluster.must(current.rebalance());
  cluster.world.run_for(3s);
  REQUIRE_FALSE(document_on(cluster.machines[0]).change);
  cluster.heal();
  REQUIRE(document_on(behind).fence < document_on(cluster.machines[0]).fence);

  for (int i = 0; i < 20; ++i) {
    const Key each = key_in("b", std::to_string(i));
    cluster.must(current.put(each, "new"));
    const auto seen = cluster.attempt(cluster.via(behind).get(each));
    CHECK((!seen || values_of(*seen) == Values{"new"}));
  }
  cluster.intercept = nullptr;
  cluster.world.run_for(3s);
  CHECK(cluster.read(behind, key_in("b", "0")) == Values{"new"});
}

TEST_CASE("of two changes on the two sides of a partition, only the majority's is made") {
  Scenario cluster(5);
  const auto set = [&](Machine& machine, bool value) {
    return cluster.attempt(
        cluster.via(machine).edit_bucket("b", [value](BucketSettings& bucket) { bucket.props.allow_mult = value; }));
  };
  cluster.isolate({&cluster.machines[0], &cluster.machines[1]});
  CHECK(set(cluster.machines[0], false).error().code == Errc::unavailable);
  CHECK(set(cluster.machines[4], true));
  cluster.heal();
  for (const Machine& machine : cluster.machines)
    CHECK(document_on(machine).buckets.at({"default", "b"}).allow_mult == true);
}

TEST_CASE("another node finishes a ring change whose driver dies") {
  for (const ChangeStage stage : {ChangeStage::copying, ChangeStage::switching}) {
    Scenario cluster;
    Machine& driver = cluster.machines[0];
    cluster.must(cluster.via(driver).put(key, "v"));
    cluster.start(cluster.add_machine());
    cluster.world.run_for(1s);
    cluster.must(cluster.via(driver).rebalance());
    while (document_on(driver).change.value().stage != stage) cluster.world.run_for(1ms);
    cluster.stop(driver);
    cluster.world.run_for(5s);
    const Document after = document_on(cluster.machines[1]);
    CHECK_FALSE(after.change);
    CHECK(replica_counts(after.ring).size() == 4);
    CHECK(cluster.read(cluster.machines[3], key) == Values{"v"});
  }
}

TEST_CASE("across a partition a strict read gives the value or an error, and sloppy writes of both sides are kept") {
  Scenario cluster(5);
  cluster.allow_mult("b");
  const auto nodes = cluster.preference(key);
  cluster.isolate({nodes[0], nodes[1]});
  cluster.must(cluster.via(*nodes[0]).put(key, "strict"));
  CHECK(cluster.attempt(cluster.via(*nodes[3]).get(key)).error().message.starts_with("R-value unsatisfied: 1/2"));
  CHECK(cluster.attempt(cluster.via(*nodes[3]).put(key, "refused")).error().code == Errc::unavailable);
  cluster.must(cluster.via(*nodes[3], sloppy()).put(key, "sloppy"));
  cluster.heal();
  cluster.world.run_for(5s);
  CHECK(cluster.read(*nodes[4], key) == Values{"strict", "sloppy"});
  CHECK(cluster.copies_of(key) == 3);
}

TEST_CASE("a write whose acknowledgements are lost is of unknown outcome, and repeating it counts nothing twice") {
  Scenario cluster;
  Machine& first = cluster.machines[0];
  const std::vector<Point> points = points_from(first_day, nanos_per_hour, 30);
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    if (type == MessageType::apply) cluster.cut.emplace(&to, &first);
    return false;
  };
  CHECK(cluster.attempt(cluster.via(first).write("S", points)).error().code == Errc::unknown);
  cluster.intercept = nullptr;
  CHECK(cluster.attempt(cluster.via(first).write("refused", points)).error().code == Errc::unavailable);
  cluster.heal();
  const WriteReport again = cluster.must(cluster.via(cluster.machines[1]).write("S", points));
  CHECK(again.duplicates == points.size());
  CHECK(cluster.must(cluster.via(first).readings()) == std::map<std::string, std::vector<Point>>{{"S", points}});
}

TEST_CASE("equal replicas under load repair nothing") {
  Scenario cluster;
  while (cluster.world.now() < 2 * cluster.timing.anti_entropy) {
    cluster.must(cluster.via(cluster.machines[0]).put(key_in("b", std::to_string(cluster.world.below(100))), "v"));
  }
  CHECK(cluster.requests_sent[MessageType::sums] > 0);
  CHECK(cluster.requests_sent[MessageType::list] == 0);
}

// DENDRO_KEYS sets how many keys there are.
TEST_CASE("anti-entropy finds ten missing keys at a cost that follows the ten, and then falls silent") {
  const std::uint64_t keys = setting("DENDRO_KEYS", 20'000);
  Scenario cluster;
  cluster.must(cluster.via(cluster.machines[0]).put(key, "v"));
  cluster.world.run_for(100ms);
  Batch clones;
  const Row head = *cluster.machines[0].disk->get(layout::row_in(layout::heads, key.bytes()));
  for (std::uint64_t i = 0; i < keys; ++i) {
    const Key each = key_in("b", std::to_string(i));
    clones.changes.push_back({layout::row_in(layout::heads, each.bytes()), head});
    clones.put(layout::ring_row(each), {});
  }
  for (Machine& machine : cluster.machines) {
    cluster.stop(machine);
    machine.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
    REQUIRE(machine.disk->commit(clones));
  }
  Machine& forgetful = cluster.machines[2];
  for (int i = 0; i < 10; ++i) forget(forgetful, key_in("b", std::to_string(i * 97)));
  cluster.bytes_sent = 0;
  for (Machine& machine : cluster.machines) cluster.start(machine);
  cluster.world.run_for(5s);
  CHECK(digests_on(forgetful) == digests_on(cluster.machines[0]));
  MESSAGE(cluster.bytes_sent, " bytes were sent in all, among ", keys, " keys");
  CHECK(cluster.bytes_sent < 100'000);
  const std::uint64_t listings = cluster.requests_sent[MessageType::list];
  cluster.world.run_for(10s);
  CHECK(cluster.requests_sent[MessageType::list] == listings);
}

TEST_CASE("a rebalance puts the replicas of each key in different zones and moves little") {
  Cluster cluster(1, 6, 64, 3);
  cluster.start(cluster.add_machine());
  cluster.world.run_for(1s);
  const auto plan = cluster.world.finish(Client(cluster, cluster.any_ready()).rebalance());
  REQUIRE(plan);
  CHECK(plan->moves <= plan->status.nodes.back().replicas_after * 13 / 10);
  REQUIRE(cluster.world.finish(settle_ring(cluster)));
  const Ring ring = document_on(cluster.machines[0]).ring;
  for (const Replicas& replicas : preference_lists(ring, 3)) {
    CHECK(std::set{ring.zones.at(replicas[0]), ring.zones.at(replicas[1]), ring.zones.at(replicas[2])}.size() == 3);
  }
}

TEST_CASE("a stand-in keeps a value until every owner has it, also if it changes on its way") {
  Scenario cluster(5);
  cluster.allow_mult("b");
  const auto nodes = cluster.preference(key);
  Machine& stand_in = *nodes[3];
  cluster.isolate({&stand_in});
  cluster.must(cluster.via(stand_in, sloppy()).put(key, "first"));
  std::vector<Machine*> asked;
  cluster.intercept = [&](const Machine& from, const Machine& to, MessageType type) {
    if (type == MessageType::pull && &from == &stand_in) asked.push_back(cluster.find(to.address));
    return false;
  };
  cluster.isolate({&stand_in, nodes[4]});
  std::erase_if(cluster.cut, [&](const auto& link) { return link.first == &stand_in || link.second == &stand_in; });
  while (asked.size() < 3) cluster.world.run_for(50us);
  // The last owner has fetched the value, and stalls before it answers.
  Machine& last = *asked.back();
  while (!digests_on(last).contains(key)) cluster.world.run_for(1us);
  last.frozen_until = cluster.world.now() + 500ms;
  SUBCASE("nothing else happens") {}
  SUBCASE("the owner crashes") { cluster.restart(last, 1ms); }
  SUBCASE("the stand-in crashes") { cluster.restart(stand_in); }

  // The other stand-in still finds the owners down, so its write reaches stand-ins only.
  cluster.must(cluster.via(*nodes[4], sloppy()).put(key, "second"));
  cluster.heal();
  cluster.world.run_for(10s);
  CHECK(cluster.read(*nodes[0], key) == Values{"first", "second"});
  CHECK(cluster.copies_of(key) == 3);
}

Task<Result<Company>> keep_for(Companies companies, Nanos retention) {
  const std::string name = company;
  const CompanyChange change{std::nullopt, retention};
  co_return co_await companies.set(name, change);
}

TEST_CASE("with skewed clocks, expired readings go from every disk and repair falls silent") {
  Scenario cluster;
  const Nanos midnight = span_of_day(day_of(cluster.world.wall_clock())).from;
  const Nanos retention = cluster.world.wall_clock() - (midnight - 2 * nanos_per_day) - nanos_per_hour / 2;
  cluster.machines[0].skew = 1h;
  cluster.machines[1].skew = -1h;
  cluster.machines[2].skew = 24h * 365;
  const Client client = cluster.via(cluster.machines[2]);
  const std::vector<Point> points = points_from(midnight - 5 * nanos_per_day, nanos_per_hour, 5 * 24);
  cluster.must(client.write("S", points));
  cluster.stop(cluster.machines[1]);
  const auto set = [retention](Node& node, std::size_t loop) {
    return keep_for(Companies(node.coordinator(loop)), retention);
  };
  CHECK(cluster.must(cluster.ask(&cluster.machines[2], set)).kept_from == midnight - 2 * nanos_per_day);
  cluster.world.run_for(10s);
  cluster.restart(cluster.machines[1], 40s);

  CHECK(cluster.must(client.readings())["S"] == std::vector(points.end() - 48, points.end()));
  for (const Machine& machine : cluster.machines) CHECK(digests_on(machine).size() == 2);
  const std::uint64_t listings = cluster.requests_sent[MessageType::list];
  CHECK(cluster.must(client.write("S", points)).expired == 3 * 24);
  cluster.world.run_for(10s);
  CHECK(cluster.requests_sent[MessageType::list] == listings);
}

}  // namespace
}  // namespace dendro::sim
