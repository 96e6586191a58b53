// Line protocol, from a file and live.
#include <utility>

#include "formats/input/lines/live.h"
#include "tests/fuzz/read_input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size));
  read_input("m,a=1 v=1 1700000000\n" + text);
  const std::string lines = text + "\n";
  const ReadOptions options = *live_options(size % 2 == 0 ? "" : "ms", fuzz_now);
  LiveBlock block(lines, 1, options);
  INVARIANT(std::cmp_equal(block.lines(), 1 + std::ranges::count(text, '\n')));
  SingleReadings singles("acme", {});
  block.offer(singles);
  IngestReport report;
  for (const Shipment& shipment : block.ship(report)) check_shipment(shipment);
  return 0;
}
