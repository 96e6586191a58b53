#include "tests/sim/storm.h"

#include <doctest/doctest.h>

#include "tests/sim/setting.h"

namespace dendro::sim {
namespace {

// DENDRO_SEED is the first seed, and DENDRO_SEEDS how many to run. DENDRO_TRACE=1 prints what happens.
TEST_CASE("the promises hold through faults and ring changes, and the replicas converge") {
  const std::uint64_t first = setting("DENDRO_SEED", 1);
  const std::uint64_t count = setting("DENDRO_SEEDS", 300);
  World::tracing = setting("DENDRO_TRACE", 0) != 0;
  Verdict total;
  std::uint64_t epochs = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("replay with DENDRO_SEED=", seed, " DENDRO_SEEDS=1");
    const StormReport report = run_storm(seed);
    CHECK_MESSAGE(report.verdict.violations.empty(), report.verdict.violations.front());
    total.acknowledged += report.verdict.acknowledged;
    total.unknown += report.verdict.unknown;
    total.reads += report.verdict.reads;
    epochs += report.epochs;
  }
  World::tracing = false;
  MESSAGE(count, " seeds: ", total.acknowledged, " acknowledged writes, ", total.unknown, " of unknown outcome, ",
          total.reads, " checked reads, ", epochs, " epochs");
  CHECK(total.acknowledged > 0);
  CHECK(total.reads > 0);
}

TEST_CASE("a seed replays exactly") {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) CHECK(run_storm(seed).fingerprint == run_storm(seed).fingerprint);
  CHECK(run_storm(1).fingerprint != run_storm(2).fingerprint);
}

}  // namespace
}  // namespace dendro::sim
