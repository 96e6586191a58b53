// Spoils the requests and replies between two nodes. The input says how many frames to let pass, then how to spoil one.
#include "tests/fuzz/dice.h"
#include "tests/fuzz/node_pair.h"

#include <spdlog/spdlog.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::uint64_t gap_max = 96;
  spdlog::set_level(spdlog::level::off);
  dendro::fuzz::Dice dice(data, size);
  std::uint64_t gap = dice.number() % gap_max;
  dendro::fuzz::NodePair pair([&](std::string& frame) {
    for (; gap == 0 && !dice.empty(); gap = dice.number() % gap_max) dice.spoil(frame);
    --gap;
  });
  pair.work();
  return 0;
}
