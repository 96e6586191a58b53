#pragma once

#include <doctest/doctest.h>

#include "ring/placement/topology.h"
#include "tests/sim/requests.h"

namespace dendro::sim {

using Values = std::multiset<std::string>;

// A cluster for a test that tells one story, step by step.
class Scenario : public Cluster {
 public:
  explicit Scenario(std::size_t nodes = 3, std::uint32_t partitions = 8, Level level = newest_level)
      : Cluster(1, nodes, partitions, 0, level) {}

  Client via(Machine& machine, Quorums quorums = {}) { return {*this, &machine, quorums}; }
  template <class T>
  T attempt(Task<T> task) {
    return world.finish(std::move(task));
  }
  template <class T>
  T must(Task<Result<T>> task) {
    auto result = attempt(std::move(task));
    REQUIRE_MESSAGE(result, result.error().message);
    return std::move(*result);
  }
  Values read(Machine& machine, const Key& key) { return values_of(must(via(machine).get(key))); }

  void stop(Machine& machine) {
    crash(machine);
    world.run_for(50ms);
  }
  void restart(Machine& machine, Duration then_wait = 500ms) {
    stop(machine);
    start(machine);
    world.run_for(then_wait);
  }
  void isolate(const std::set<const Machine*>& side) {
    for (const Machine& other : machines) {
      for (const Machine* const inside : side) {
        if (!side.contains(&other)) cut.insert({{inside, &other}, {&other, inside}});
      }
    }
    world.run_for(timing.down_after + 300ms);
  }
  void heal() {
    cut.clear();
    world.run_for(1s);
  }
  void lose_all(MessageType lost) {
    intercept = [lost](const Machine& /*from*/, const Machine& /*to*/, MessageType type) { return type == lost; };
  }
  void allow_mult(const std::string& bucket) {
    must(via(machines.front()).edit_bucket(bucket, [](BucketSettings& settings) { settings.props.allow_mult = true; }));
  }

  // All nodes, in the key's order of preference.
  std::vector<Machine*> preference(const Key& key) {
    const Topology topology(document_on(*any_ready()));
    std::vector<Machine*> order;
    for (const NodeId node : topology.current().preference(key.point()))
      order.push_back(find(topology.document().find(node)->address));
    return order;
  }
  std::size_t copies_of(const Key& key) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(machines, [&](const Machine& machine) { return digests_on(machine).contains(key); }));
  }
};

inline Quorums sloppy() {
  Quorums quorums;
  quorums.sloppy = true;
  return quorums;
}

inline std::vector<Point> points_from(Nanos first, Nanos step, std::size_t count) {
  std::vector<Point> points;
  for (std::size_t i = 0; i < count; ++i)
    points.emplace_back(first + static_cast<Nanos>(i) * step, static_cast<double>(i % 1000));
  return points;
}

}  // namespace dendro::sim
