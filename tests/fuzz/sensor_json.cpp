// JSON Lines, an array of records, and the answer to a query.
#include "tests/fuzz/read_input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size));
  const std::string record = R"({"serial":"A","channel":"t","time":1700000000,"value":1})";
  read_input(record + "\n" + text);
  read_input("[" + record + "," + text + "]");
  read_input(R"({"series":[{"serial":"A","channel":"t","rows":[[1700000000,1,0])" + text + "]}]}");
  return 0;
}
