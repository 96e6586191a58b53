#include "storage/sensor/writers.h"
#include "storage/store/layout.h"
#include "tests/sim/orders.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

using BySerial = std::map<std::string, std::vector<Point>>;

bool has_log(const Machine& machine) {
  return std::ranges::any_of(*machine.disk->rows(),
                             [](const auto& row) { return row.first.front() == MemoryEngine::journal_section; });
}

TEST_CASE("a scan of many pages is whole, with a stale replica and a node that dies on the way") {
  Scenario cluster(4);
  cluster.lose_all(MessageType::sums);
  const Client writer = cluster.via(cluster.machines[1]);
  BySerial written{{"daily", points_from(first_day, nanos_per_day, 5000)},
                   {"dense", points_from(first_day, 1'000'000, 70 * limits::chunk_readings)}};
  cluster.must(writer.write("daily", written["daily"]));
  cluster.stop(cluster.machines[0]);
  cluster.must(writer.write("dense", written["dense"]));
  for (int series = 0; series < 40; ++series) {
    const std::string serial = fmt::format("live {}", series);
    cluster.must(writer.write(serial, written[serial] = points_from(first_day, 1, 2)));
  }
  cluster.restart(cluster.machines[0]);
  int pages = 0;
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    if (type == MessageType::scan && ++pages == 2) cluster.crash(*cluster.find(to.address));
    return type == MessageType::sums;
  };
  CHECK(cluster.must(cluster.via(cluster.machines[0]).readings()) == written);
  CHECK(pages > 2);
}

TEST_CASE("serials and channels are matched whole, or by wildcard, and an unknown one is named") {
  Scenario cluster(1);
  const Client client = cluster.via(cluster.machines[0]);
  for (const char* serial : {"A", "A-1", "A1", "A~", "AB", "B", "BA"})
    cluster.must(client.write(serial, points_from(first_day, nanos_per_day, 3)));
  const auto matched = [&](const SeriesFilter& filter) {
    std::string serials;
    for (const auto& [serial, points] : cluster.must(client.readings(filter))) serials += serial + " ";
    return serials;
  };
  CHECK(matched({{"A"}, {}}) == "A ");
  CHECK(matched({{"B", "A-1", "A-1"}, {"1"}}) == "A-1 B ");
  CHECK(matched({{"A*", "A"}, {"*"}}) == "A A-1 A1 AB A~ ");
  CHECK(matched({{"*A"}, {}}) == "A BA ");
  CHECK(matched({{"A*1"}, {}}) == "A-1 A1 ");
  CHECK(matched({{"Z*"}, {}}).empty());
  CHECK(cluster.attempt(client.readings({{"A", "Z"}, {}})).error().message ==
        R"(company "acme" has no readings of serial "Z")");
  CHECK(cluster.attempt(client.readings({{}, {"2"}})).error().code == Errc::not_found);
}

TEST_CASE("a name with a star is read and erased by itself, even while the cluster is at the first level") {
  Scenario cluster(3, 8, first_level);
  const Client client = cluster.via(cluster.machines[0]);
  for (const char* serial : {"A*", "AB"}) cluster.must(client.write(serial, points_from(first_day, nanos_per_day, 3)));
  const auto exact = cluster.must(client.readings({{exact_pattern("A*")}, {}}));
  CHECK((exact.size() == 1 && exact.contains("A*")));
  cluster.must(client.erase("A*", all_time));
  const auto left = cluster.must(client.readings());
  CHECK((left.size() == 1 && left.contains("AB")));
}

TEST_CASE("live readings are logged, survive a crash of every node, and are sealed in time") {
  Scenario cluster;
  const std::vector<Point> points = points_from(first_day, nanos_per_second, 50);
  for (const Point& point : points) cluster.must(cluster.via(cluster.machines[0]).write("S", {point}));
  CHECK(has_log(cluster.machines[0]));
  CHECK(digests_on(cluster.machines[0]).empty());
  SUBCASE("by the replay after a crash") {
    for (Machine& machine : cluster.machines) cluster.crash(machine);
    for (Machine& machine : cluster.machines) cluster.restart(machine);
  }
  SUBCASE("by a checkpoint") { cluster.world.run_for(cluster.timing.checkpoint + 1s); }
  CHECK_FALSE(has_log(cluster.machines[0]));
  CHECK(digests_on(cluster.machines[0]).size() == 1);
  CHECK(cluster.must(cluster.via(cluster.machines[1]).readings())["S"] == points);
}

TEST_CASE("a day whose first live reading met a failed sync is still found by handoff and transfers") {
  Scenario cluster(1);
  Machine& machine = cluster.machines[0];
  machine.sync_fails = 1;
  CHECK_FALSE(cluster.attempt(cluster.via(machine).write("S", {{first_day, 1}})));
  machine.sync_fails = 0;
  cluster.world.run_for(2s);
  cluster.must(cluster.via(machine).write("other", {{first_day, 1}}));
  const Key day = header_key(company, {"S", "1"}, day_of(first_day));
  CHECK(cluster.must(cluster.via(machine).readings()).contains("S"));
  CHECK(machine.disk->rows()->contains(layout::ring_row(day)));
}

TEST_CASE("a reading that many operations have delivered goes with the last of their undos, in any order") {
  Scenario cluster;
  const Operator client(cluster, company);
  std::vector<OperationId> ids;
  HeldValues file;
  while (ids.size() < Writers::tags_max) {
    file[first_day + std::ssize(ids)] = 1;
    ids.push_back(cluster.must(client.open()));
    cluster.must(client.carry_out({Order::Kind::ingest, ids.back(), file}));
  }
  std::set<std::size_t> standing;
  for (std::size_t night = 0; night < ids.size(); ++night) standing.insert(night);
  while (!standing.empty()) {
    CHECK(cluster.must(client.readings()).size() == *standing.rbegin() + 1);
    const auto night = std::next(standing.begin(), static_cast<std::ptrdiff_t>(cluster.world.below(standing.size())));
    cluster.must(
        client.carry_out({.kind = Order::Kind::undo, .id = cluster.must(client.open()), .undone = ids[*night]}));
    standing.erase(night);
  }
  CHECK(cluster.must(client.readings()).empty());
}

TEST_CASE("a value that is delivered again while it is being replaced does not stay beside the new one") {
  Scenario cluster;
  const Operator client(cluster, company);
  for (Nanos time = first_day; time < first_day + 200; ++time) {
    const Order old{.values = {{time, 1}}};
    cluster.must(client.carry_out(old));
    TaskGroup<Status> racers(cluster.world.scope);
    Order order{Order::Kind::replace, cluster.must(client.open()), {{time, 2}}};
    // Every other is replaced by the undo of an undo.
    for (int undos = 0; undos < time % 2 * 2; ++undos) {
      cluster.must(client.carry_out(order));
      order = {.kind = Order::Kind::undo, .id = cluster.must(client.open()), .undone = order.id};
    }
    racers.start(client.carry_out(order));
    cluster.world.run_for(cluster.world.up_to(10ms));
    cluster.must(client.carry_out(old));
    cluster.world.run_for(100ms);
  }
  const std::vector<Point> held = cluster.must(client.readings());
  CHECK(held.size() == 200);
  CHECK(std::ranges::count(held, 2, &Point::second) > 100);  // An undo leaves what has been delivered again before it.
}

TEST_CASE("a reading that contradicts a stored one is refused, unless it replaces it or that one was erased") {
  Scenario cluster;
  cluster.lose_all(MessageType::sums);
  const Client client = cluster.via(cluster.machines[0]);
  const Nanos later = first_day + 1;
  cluster.must(client.write("S", {{first_day, 1}, {later, 1}}));
  const WriteReport report = cluster.must(client.write("S", {{first_day, 1}, {later, 2}, {later + 1, 2}}));
  CHECK(std::tuple(report.duplicates, report.stored, report.conflicts.size()) == std::tuple(1U, 1U, 1U));
  CHECK(report.conflicts.at(0).stored_value == 1);

  // The third replica misses both changes, and is then one of the two that are asked.
  cluster.stop(cluster.machines[2]);
  CHECK(cluster.must(client.write("S", {{first_day, 3}}, OnConflict::replace)).replaced == 1);
  cluster.must(client.erase("S", {later, later + 1}));
  cluster.restart(cluster.machines[2]);
  cluster.stop(cluster.machines[1]);
  CHECK(cluster.must(client.write("S", {{first_day, 1}, {later, 4}})).corrected == 1);
  CHECK(cluster.must(client.readings())["S"] == std::vector<Point>{{first_day, 3}, {later, 4}, {later + 1, 2}});
}

}  // namespace
}  // namespace dendro::sim
