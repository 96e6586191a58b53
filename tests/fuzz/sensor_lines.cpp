// Line protocol, from a file and live.
#include "http/formats/input/lines/live.h"
#include "tests/fuzz/read_input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size));
  read_input("m,a=1 v=1 1700000000\n" + text);
  const LiveBlock block = read_live_block(text + "\n", 1, *live_options(size % 2 == 0 ? "" : "ms", fuzz_now));
  INVARIANT(block.lines == 1U + std::ranges::count(text, '\n'));
  for (const Shipment& shipment : block.shipments) check_shipment(shipment);
  return 0;
}
