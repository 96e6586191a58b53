// The cluster's time, where too few clocks are at hand for a majority.
#include "coordinator/coordinator.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

std::int64_t time_on(Machine& machine) { return machine.process->node().coordinator(0).time(); }

TEST_CASE("two nodes that start with clocks a day apart refuse to guess, until a third tells who is right") {
  Scenario cluster;
  Machine& right = cluster.machines[0];
  Machine& wrong = cluster.machines[1];
  const Key key = key_in("b", "k");
  for (Machine& machine : cluster.machines) cluster.stop(machine);
  wrong.skew = 24h;
  for (Machine* const machine : {&right, &wrong}) cluster.restart(*machine, 2s);
  for (Machine* const machine : {&right, &wrong}) {
    const auto refused = cluster.attempt(cluster.via(*machine).put(key, "v"));
    REQUIRE_FALSE(refused);
    CHECK(refused.error().code == Errc::unavailable);
    CHECK(refused.error().message.find("clocks") != std::string::npos);
  }
  cluster.restart(cluster.machines[2], 2s);
  cluster.must(cluster.via(wrong).put(key, "v"));
  CHECK(std::abs(time_on(wrong) - time_on(cluster.machines[2])) < nanos_per_second);
}

TEST_CASE("what a node has begun by a wrong clock stays refused, though that clock is set before the time is learnt") {
  Scenario cluster;
  Machine& wrong = cluster.machines[1];
  for (Machine& machine : cluster.machines) cluster.stop(machine);
  wrong.skew = -24h;
  for (Machine* const machine : {&cluster.machines[0], &wrong}) cluster.restart(*machine, 2s);
  const ClusterClock& clock = wrong.process->node().coordinator(0).view.clock;
  const Duration begun = wrong.process->node().coordinator(0).loop.now();
  CHECK(time_on(wrong) < time_on(cluster.machines[0]) - nanos_per_hour);
  wrong.skew = {};
  cluster.world.run_for(2s);
  REQUIRE(clock.sure());
  CHECK_FALSE(clock.check(begun));
  cluster.must(cluster.via(wrong).put(key_in("b", "k"), "v"));
}

TEST_CASE("a clock that jumps while one node is down moves nobody's time") {
  Scenario cluster;
  cluster.world.run_for(2s);
  cluster.stop(cluster.machines[2]);
  for (const Duration skew : {Duration(24h), Duration(-24h)}) {
    const std::int64_t before = time_on(cluster.machines[0]);
    cluster.machines[1].skew = skew;
    cluster.world.run_for(5s);
    for (const std::size_t node : {0U, 1U}) {
      cluster.must(cluster.via(cluster.machines[node]).put(key_in("b", "k"), "v"));
      CHECK(std::abs(time_on(cluster.machines[node]) - before - 5 * nanos_per_second) < nanos_per_second);
    }
  }
}

}  // namespace
}  // namespace dendro::sim
