#include <chrono>

#include "ring/placement/changes.h"
#include "tests/sim/scenario.h"
#include "tests/sim/setting.h"

namespace dendro::sim {
namespace {

// Of adding one node, on 4,096 partitions.
double planning_ms(Document document) {
  constexpr std::uint32_t partitions = 4096;
  document.ring = *plan_ring(document, partitions);
  REQUIRE(stage_join(document, {.id = NodeId{UINT64_MAX}, .address = "newcomer:1"}));
  const auto begun = std::chrono::steady_clock::now();
  REQUIRE(plan_ring(document, partitions));
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - begun).count();
}

TEST_CASE("a request takes as few messages in a large cluster as in a small one") {
  constexpr std::uint64_t requests = 200;
  constexpr std::chrono::seconds quiet = 20s;
  const std::size_t nodes = setting("DENDRO_NODES", 16);
  Scenario cluster(nodes, 256);
  cluster.world.run_for(2s);
  for (std::uint64_t i = 0; i < requests; ++i) {
    const Key key = key_in("b", std::to_string(i));
    cluster.must(cluster.via(cluster.machines[i % nodes]).put(key, "v"));
    cluster.world.run_for(20ms);
    CHECK(cluster.read(cluster.machines[(i + 1) % nodes], key) == Values{"v"});
  }
  const std::uint64_t writes = cluster.requests_sent[MessageType::order] + cluster.requests_sent[MessageType::apply];
  const std::uint64_t reads = cluster.requests_sent[MessageType::read];
  CHECK(writes <= 4 * requests);  // An idle replica gets two, as it orders the write before it has synced it.
  CHECK(reads <= 3 * requests);

  cluster.bytes_sent = 0;
  cluster.world.run_for(quiet);
  const std::uint64_t background = cluster.bytes_sent / nodes / quiet.count();
  CHECK(background < 1000 * nodes);
  MESSAGE(
      fmt::format("{} nodes: {:.2f} messages a PUT and {:.2f} a GET, each with a reply; {} bytes a second from each "
                  "idle node; {:.0f} ms to plan a join",
                  nodes, static_cast<double>(writes) / requests, static_cast<double>(reads) / requests, background,
                  planning_ms(document_on(cluster.machines[0]))));
}

}  // namespace
}  // namespace dendro::sim
