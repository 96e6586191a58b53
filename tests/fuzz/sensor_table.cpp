// Delimited text: on its own, and as the rest of a table that has begun well.
#include "tests/fuzz/read_input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size));
  read_input(text);
  read_input("Serial: 7\nDate;Time;a;b [m]\n15.01.2024;08:00;1,5;2\n" + text);
  read_input("time,a,b\n2024-01-15 08:00:00,1.5,2\n" + text);
  return 0;
}
