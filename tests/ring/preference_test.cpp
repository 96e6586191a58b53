#include "ring/placement/preference.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace dendro {
namespace {

// The rule as it is documented: one lap for new zones, then one for new nodes.
Replicas walk(const Ring& ring, std::size_t partition, std::size_t n) {
  Replicas list;
  for (const bool new_zones_only : {true, false}) {
    for (std::size_t step = 0; step < ring.owners.size() && list.size() < n; ++step) {
      const NodeId owner = ring.owners[(partition + step) % ring.owners.size()];
      const auto clashes = [&](NodeId listed) {
        return listed == owner || (new_zones_only && ring.zones.contains(listed) && ring.zones.contains(owner) &&
                                   ring.zones.at(listed) == ring.zones.at(owner));
      };
      if (std::ranges::none_of(list, clashes)) list.push_back(owner);
    }
  }
  return list;
}

TEST_CASE("a preference list is the walk that passes over listed zones and nodes") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const std::uint64_t nodes = 1 + random() % 12;
    const std::uint64_t zones = 1 + random() % 5;
    Ring ring;
    for (int partition = 0; partition < 16; ++partition) ring.owners.push_back(NodeId{1 + random() % nodes});
    for (std::uint64_t id = 1; id <= nodes; ++id) {
      if (random() % 3 < seed % 4) ring.zones[NodeId{id}] = std::to_string(random() % zones);
    }
    const std::size_t n = 1 + random() % limits::replicas_max;
    for (std::uint32_t partition = 0; partition < 16; ++partition) {
      INFO("seed=", seed, " partition=", partition);
      CHECK((preference_lists(ring, n)[partition] == walk(ring, partition, n)));
    }
  }
}

}  // namespace
}  // namespace dendro
