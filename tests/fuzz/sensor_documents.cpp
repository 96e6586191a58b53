// Nested JSON, SenML, uplinks and XML. Each byte of the input picks a piece, as few random texts are well formed.
#include "tests/fuzz/read_input.h"

namespace {

std::string from_pieces(std::string_view choices, std::span<const char* const> pieces) {
  std::string text;
  for (const unsigned char choice : choices) text += pieces[choice % pieces.size()];
  return text;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size));
  static constexpr std::array json{"{",
                                   "}",
                                   "[",
                                   "]",
                                   ",",
                                   "\n",
                                   "1.5",
                                   "1700000000",
                                   R"("time":)",
                                   R"("value":)",
                                   R"("a":)",
                                   R"("unit":"m",)",
                                   R"("name":"t",)",
                                   R"("columns":)",
                                   R"("$date":)",
                                   R"("1700000000":)",
                                   R"({"time":1700000000,"v":1})",
                                   "[1700000000,2]"};
  static constexpr std::array xml{
      "<a>1</a>", "<r><time>1700000000</time><v>1</v></r>", "<p t='2024-01-15'>2</p>", "<unit>m</unit>", "\n",
      "text",     "<g><r time='1700000001' v='2'/></g>"};
  read_input(R"({"a":)" + from_pieces(text, json) + "}");
  read_input("<all>" + from_pieces(text, xml) + "</all>");
  read_input("<?xml version='1.0'?><a>" + text + "</a>");
  read_input(R"([{"bn":"d","bt":1.7e9,"n":"t","v":1},{)" + text + "}]");
  read_input(R"({"deviceInfo":{"devEui":"a"},"time":1700000000,"object":{)" + from_pieces(text, json) + "}}");
  read_input("# DDL\nCREATE DATABASE a\n# CONTEXT-DATABASE:" + text + "\nm v=1 1700000000\n");
  return 0;
}
