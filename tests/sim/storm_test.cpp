#include "tests/sim/storm.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <span>

#include "tests/sim/setting.h"

namespace dendro::sim {
namespace {

std::span<const std::string> first_of(std::span<const std::string> violations) {
  return violations.first(std::min<std::size_t>(violations.size(), 10));
}

// DENDRO_SEED is the first seed, and DENDRO_SEEDS how many to run. DENDRO_TRACE=1 prints what happens.
TEST_CASE("the promises hold through faults and ring changes, and the replicas converge") {
  const std::uint64_t first = setting("DENDRO_SEED", 1);
  const std::uint64_t count = setting("DENDRO_SEEDS", 300);
  World::tracing = setting("DENDRO_TRACE", 0) != 0;
  std::map<std::string, Verdict> totals;
  std::uint64_t epochs = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("replay with DENDRO_SEED=", seed, " DENDRO_SEEDS=1");
    const StormReport report = run_storm(seed);
    CHECK_MESSAGE(report.violations.empty(), fmt::format("{}", fmt::join(first_of(report.violations), "\n")));
    for (const auto& [name, verdict] : report.workloads) {
      totals[name].acknowledged += verdict.acknowledged;
      totals[name].unknown += verdict.unknown;
      totals[name].reads += verdict.reads;
    }
    epochs += report.epochs;
  }
  World::tracing = false;
  std::string summary = fmt::format("{} seeds, {} epochs. Amid the faults:", count, epochs);
  for (const auto& [name, total] : totals) {
    summary += fmt::format("\n  {}: {} acknowledged writes, {} of unknown outcome, {} checked reads", name,
                           total.acknowledged, total.unknown, total.reads);
  }
  MESSAGE(summary);
}

TEST_CASE("a seed replays exactly") {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) CHECK(run_storm(seed).fingerprint == run_storm(seed).fingerprint);
  CHECK(run_storm(1).fingerprint != run_storm(2).fingerprint);
}

}  // namespace
}  // namespace dendro::sim
