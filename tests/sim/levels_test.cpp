// Upgrading a cluster, one node at a time.
#include "storage/engine/format_mark.h"
#include "storage/store/layout.h"
#include "storage/store/meta.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

Level level_on(const Machine& machine) { return document_on(machine).level; }

std::string format_on(const Machine& machine) { return **machine.disk->get(format_row); }

void upgrade(Scenario& cluster, Machine& machine, Level level = newest_level) {
  machine.level = level;
  cluster.restart(machine, 4s);
}

TEST_CASE("the level rises only when every member knows it, and until then each can go back") {
  Scenario cluster(3, 8, first_level);
  upgrade(cluster, cluster.machines[0]);
  upgrade(cluster, cluster.machines[1]);
  upgrade(cluster, cluster.machines[1], first_level);
  upgrade(cluster, cluster.machines[2]);
  for (const Machine& machine : cluster.machines) {
    CHECK(level_on(machine) == first_level);
    CHECK(format_on(machine) == "1");
  }
  upgrade(cluster, cluster.machines[1]);
  for (const Machine& machine : cluster.machines) {
    CHECK(level_on(machine) == newest_level);
    CHECK(format_on(machine) == std::to_string(newest_level));
  }
}

TEST_CASE("from level 2 a small day lies in its head, and has rows for its parts only while it is large") {
  for (const Level level : {first_level, newest_level}) {
    Scenario cluster(1, 8, level);
    Machine& machine = cluster.machines[0];
    const auto has_part_rows = [&] {
      return machine.disk->size(layout::start_of(layout::parts), layout::end_of(layout::parts)) > 0;
    };
    std::vector<Point> all = points_from(first_day, 15 * 60 * nanos_per_second, 96);
    cluster.must(cluster.via(machine).write("slow", all));
    CHECK(has_part_rows() == (level == first_level));
    CHECK(cluster.must(cluster.via(machine).readings()).at("slow") == all);

    std::vector<Point> noise = points_from(first_day + 1, 60 * nanos_per_second, 1000);
    for (auto& [time, value] : noise) value = static_cast<double>(mix64(time) >> 20U);
    cluster.must(cluster.via(machine).write("slow", noise));
    all.insert(all.end(), noise.begin(), noise.end());
    std::ranges::sort(all);
    cluster.restart(machine);
    CHECK(has_part_rows());
    CHECK(cluster.must(cluster.via(machine).readings()).at("slow") == all);

    cluster.must(cluster.via(machine).erase("slow", {all[10].first, all_time.to}));
    all.resize(10);
    CHECK(has_part_rows() == (level == first_level));
    CHECK(cluster.must(cluster.via(machine).readings()).at("slow") == all);
  }
}

TEST_CASE("a member that is down holds the level back, until a rebalance has taken it out") {
  Scenario cluster(3, 8, first_level);
  upgrade(cluster, cluster.machines[0]);
  upgrade(cluster, cluster.machines[1]);
  cluster.stop(cluster.machines[2]);
  cluster.world.run_for(10s);
  CHECK(level_on(cluster.machines[0]) == first_level);
  cluster.must(cluster.via(cluster.machines[0]).stage(Departure::remove, cluster.machines[2].address));
  cluster.world.run_for(4s);
  CHECK(level_on(cluster.machines[0]) == first_level);
  REQUIRE(cluster.attempt(settle_ring(cluster)));
  cluster.world.run_for(4s);
  CHECK(level_on(cluster.machines[0]) == newest_level);

  // When it comes back after all, it is told in a form that it can read.
  Machine& removed = cluster.machines[2];
  cluster.restart(removed, 2s);
  REQUIRE(removed.farewell);
  CHECK(removed.farewell->code == Errc::not_a_member);
  CHECK(level_needed(document_on(removed)) == first_level);
}

TEST_CASE("every folder is marked before any node is offered the level") {
  Scenario cluster(3, 8, first_level);
  cluster.lose_all(MessageType::prepare);
  for (Machine& machine : cluster.machines) upgrade(cluster, machine);
  for (const Machine& machine : cluster.machines) {
    CHECK(level_on(machine) == first_level);
    CHECK(format_on(machine) == std::to_string(newest_level));
  }
}

TEST_CASE("an older node that joins while the level is being raised holds it back") {
  Scenario cluster(3, 8, first_level);
  upgrade(cluster, cluster.machines[0]);
  upgrade(cluster, cluster.machines[1]);
  Machine& newcomer = cluster.add_machine();
  newcomer.level = first_level;
  // The last member stalls while it is asked to mark its folder, and the newcomer joins meanwhile.
  int asked = 0;
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    if (type == MessageType::level && &to == &cluster.machines[2] && to.level == newest_level && ++asked == 2) {
      cluster.machines[2].frozen_until = cluster.world.now() + 600ms;
      cluster.start(newcomer, &cluster.machines.front());
    }
    return false;
  };
  upgrade(cluster, cluster.machines[2]);
  REQUIRE(asked >= 2);
  REQUIRE(document_on(cluster.machines[0]).members.size() == 4);
  CHECK(level_on(cluster.machines[0]) == first_level);
}

TEST_CASE("only a node that knows the cluster's level can join it") {
  Scenario cluster;
  Machine& newcomer = cluster.add_machine();
  newcomer.level = first_level;
  cluster.restart(newcomer, 1s);
  REQUIRE(newcomer.farewell);
  CHECK(newcomer.farewell->code == Errc::too_new);
  CHECK(document_on(cluster.machines[0]).members.size() == 3);

  upgrade(cluster, newcomer);
  CHECK(level_on(newcomer) == newest_level);
  CHECK(format_on(newcomer) == std::to_string(newest_level));
}

TEST_CASE("a folder of a later level is refused, and left as it is") {
  Scenario cluster(1);
  Machine& machine = cluster.machines[0];
  cluster.must(cluster.via(machine).write("logged", points_from(first_day, 1, 2)));
  cluster.stop(machine);
  machine.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
  REQUIRE(save_meta(*machine.disk, "format", std::to_string(newest_level + 1)));
  const auto before = *machine.disk->rows();
  cluster.restart(machine);
  REQUIRE(machine.farewell);
  CHECK(machine.farewell->code == Errc::too_new);
  CHECK(*machine.disk->rows() == before);
}

}  // namespace
}  // namespace dendro::sim
