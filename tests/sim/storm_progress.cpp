#include "tests/sim/storm_progress.h"

namespace dendro::sim {

Task<Status> make_progress(Workload& workload) {
  constexpr std::uint64_t wanted = 3;
  constexpr std::size_t steps_max = 1000;  // Each step is drawn by chance, and some do nothing.
  workload.expect_health();
  const Verdict before = workload.verdict();
  const Verdict& now = workload.verdict();
  for (std::size_t step = 0; step < steps_max; ++step) {
    co_await workload.step();
    if (now.unknown > before.unknown || now.unavailable > before.unavailable)
      co_return error(Errc::unavailable, "a healthy cluster failed a write");
    if (now.acknowledged >= before.acknowledged + wanted && now.reads >= before.reads + wanted) co_return ok;
  }
  co_return error(Errc::unavailable, "a healthy cluster acknowledged {} writes and answered {} reads in {} steps",
                  now.acknowledged - before.acknowledged, now.reads - before.reads, steps_max);
}

}  // namespace dendro::sim
