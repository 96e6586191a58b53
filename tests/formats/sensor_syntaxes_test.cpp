// JSON, line protocol and gzip.
#include <zlib.h>

#include <bit>
#include <random>

#include "base/limits_input.h"
#include "formats/input/lines/live.h"
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

doctest::String problems_of(const TextRead& read) { return (read.failure + read.problems()).c_str(); }

std::string gzipped(std::string text) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

TEST_CASE("every form of JSON gives the same readings") {
  const std::string one =
      R"({"serial": "A", "channel": "t", "time": "2023-11-14T22:13:20Z", "value": 1.5, "unit": "m"})";
  const std::string two =
      R"({"flags":4,"value":-2,"time":1700000001000,"channel":"\u0074","serial":"A","x":[{}],"unit":"m"})";
  for (const std::string& text : {
           fmt::format("[{},{}]", one, two),
           fmt::format("\xef\xbb\xbf[\r\n  {},\r\n  {}\r\n]\r\n", one, two),
           fmt::format("{}\n\n{}", one, two),
           fmt::format("{{\n{}\n{{\n{}\n", one.substr(1), two.substr(1)),
           std::string(R"({"series":[{"serial":"A","channel":"t","unit":"m","columns":["time","value","flags"],)"
                       R"("rows":[[1700000000,1.5,0],[1700000001,-2,4]]}]})"),
           std::string(R"({ "series": [ {"channel": "t", "columns": ["flags", "time", "value"], "rows": [)"
                       "\n[0, 1700000000, 1.5],\n [4, 1700000001, -2] ], \"serial\": \"A\", \"unit\": \"m\"} ] }"),
       }) {
    INFO(text);
    const TextRead read = read_text(text);
    CHECK(read.readings() + read.units() == "A/t 2023-11-14T22:13:20Z 1.5; A/t 2023-11-14T22:13:21Z -2 [4] t:m");
    CHECK(read.problems() == "");
  }
  CHECK(read_text("[]").readings() == "");
  const TextRead wide =
      read_text(R"({"ts": 1700000000.000000001, "a": 1, "b": NaN, "c": null, "d": true, "e": "x"})", "serial=S");
  CHECK(wide.readings() == "S/a 2023-11-14T22:13:20.000000001Z 1; S/d 2023-11-14T22:13:20.000000001Z 1");
  CHECK(wide.report.missing == 2);
}

TEST_CASE("a bad JSON record is rejected by its line, and the others are kept") {
  const char* good = R"({"serial":"A","channel":"t","time":1700000000,"value":1})";
  for (const auto& [record, cause] : std::vector<std::pair<const char*, const char*>>{
           {R"({"serial":"A","channel":"t","time":1700000001,"value":9007199254740993})", "cannot hold"},
           {R"({"serial":"A","channel":"t","time":1700000001,"value":"x"})", "not a finite"},
           {R"({"serial":"A","channel":"t","time":1700000001,"value":1,"value":2})", "repeats"},
           {R"({"serial":"A","channel":"t","time":1700000001})", "no \"value\""},
           {R"({"serial":"A","channel":"t","value":1})", "no \"time\""},
           {R"({"channel":"t","time":1700000001,"value":1})", "serial"},
           {R"({"serial":"A","channel":"t","time":1700000001,"value":1 2})", "not one JSON object"},
           {"{\"serial\":\"\xe9\"}", "--encoding"},
           {"7", "not one JSON object"}}) {
    for (const std::string& text :
         {fmt::format("{0}\n{0}\n{1}\n", good, record), fmt::format("[\n{},\n{}\n]", good, record)}) {
      INFO(text);
      const TextRead read = read_text(text);
      CHECK(read.report.stored == 1);
      CHECK(read.problems().starts_with("3: "));
      CHECK(problems_of(read) == Contains(cause));
    }
  }
  CHECK(problems_of(read_text(fmt::format("{0}\n{0}{0}\n", good))) == Contains("2: "));
  CHECK(problems_of(read_text(fmt::format("// note\n[{}]", good), "serial=S")) == Contains("no table"));
  CHECK(problems_of(read_text(fmt::format("[{0},{0}", good))) == Contains("cut short"));
  CHECK(problems_of(read_text(R"([{"time":"2024-01-15 08:00","value":1}])", "serial=S")) == Contains("--timezone"));
  CHECK(problems_of(read_text(R"([{"time":1700000000,"value":1}])")) == Contains("--serial"));
}

TEST_CASE("line protocol keeps a serial's escapes, sorts its tags, and skips text") {
  const TextRead read = read_text(
      "# comment\nm,serial=Pier\\ 3\\,N x\\=y=1,note=\"a, b\" 1700000000000\nm,serial=A\\ v=1 1700000000000\n"
      "m,b=2,a=1 s=\"two\nlines\",on=t,n=7i,big=12345678901234567000,gone=NaN 1700000000000\r\nm "
      "v=9007199254740993i,w=1 1700000000000\n");
  CHECK(read.readings() ==
        "m/w 2023-11-14T22:13:20Z 1; m,a=1,b=2/big 2023-11-14T22:13:20Z 1.2345678901234567e+19; "
        "m,a=1,b=2/n 2023-11-14T22:13:20Z 7; m,a=1,b=2/on 2023-11-14T22:13:20Z 1; "
        "m,serial=Pier\\ 3\\,N/x=y 2023-11-14T22:13:20Z 1");
  CHECK(read.report.rejected == 2);
  CHECK(read.problems().starts_with("3: "));
  CHECK(problems_of(read) == Contains("6: \"9007199254740993\" in \"v\" is an integer"));
  CHECK(read.report.notices == std::vector<std::string>{"the field \"note\" holds text, and is skipped",
                                                        "times are read as ms since 1970",
                                                        "the field \"s\" holds text, and is skipped"});
  CHECK(read_text("w,at=San\\ Jo v=1 1700000000\n", "serial_column=at").readings() ==
        "San Jo/v 2023-11-14T22:13:20Z 1");
  for (const char* line :
       {"m", "m 1", "m v= 1700000000", "m,a v=1 1700000000", "m,a=1,a=2 v=1 1700000000", "m v=1", "m v=1 5",
        "m v=1 1700000000 x", "m v=\"a 1700000000", "m v=1, 1700000000", "\xff v=1 1700000000"}) {
    INFO(std::string(line));
    const TextRead bad = read_text(fmt::format("g v=1 1700000000\n{}\ng v=2 1700000001\n", line));
    CHECK(bad.report.stored == 2);
    CHECK(bad.problems().starts_with("2: "));
  }
}

TEST_CASE("a line may set flags, and may have its backslashes doubled or not") {
  const std::string text = R"(m,p=C:\\ v=1,_flags=4i 1700000000
m,p=a\\ b x\\,y=2 1700000000
)";
  const char* expected = R"(m,p=C:\\/v 2023-11-14T22:13:20Z 1 [4]; m,p=a\\ b/x\,y 2023-11-14T22:13:20Z 2)";
  CHECK(read_text(text).readings() == expected);
  const ReadOptions options = *live_options("s", test_now);
  TextRead live;
  for (const Shipment& shipment : LiveBlock(text, 1, options).ship(live.report)) live.store(shipment);
  CHECK(live.readings() == expected);
  CHECK(problems_of(read_text("m v=1 1700000000\nm v=1,_flags=-1i 1700000001\n")) == Contains("2: the flags"));
}

TEST_CASE("the live reader gives what the file reader does, and any double bit for bit") {
  std::mt19937_64 random(3);
  std::string text;
  for (int line = 0; line < 60'000; ++line) {
    const double any = std::bit_cast<double>(random() & ~(std::uint64_t{1} << 52U));
    text += fmt::format("m,s={} v={:.17e},w={}i {}\n", random() % (line % 2 == 0 ? 5 : 100'000), any, random() % 2,
                        1'700'000'000 + random() % 200 * 1000);
  }
  const ReadOptions options = *live_options("s", test_now);
  TextRead live;
  const std::vector<Shipment> shipments = LiveBlock(text, 1, options).ship(live.report);
  CHECK(shipments.size() == 2);
  for (const Shipment& shipment : shipments) live.store(shipment);
  const TextRead file = read_text(text, "real=all");
  CHECK(static_cast<bool>(live.stored == file.stored));
  CHECK(live.report.stored == file.report.stored);
  CHECK(live.report.stored + live.report.duplicates + live.report.conflicts == 120'000);
}

TEST_CASE("long input of any syntax reads the same plain and in gzip members") {
  constexpr int count = 120'000;
  std::string table = "serial,channel,time,value,note\n";
  std::string points;
  std::string answer = R"({"series":[{"serial":"A","channel":"t","columns":["time","value"],"rows":[)";
  for (int i = 0; i < count; ++i) {
    table += fmt::format("A,t,{},{},\"some\nwords to fill\"\n", 1'700'000'000 + i, i);
    points += fmt::format("A t={},note=\"some\nwords\" {}\n", i, 1'700'000'000 + i);
    answer += fmt::format("{}[{},{}]", i == 0 ? "" : ",                    ", 1'700'000'000 + i, i);
  }
  answer += "]}]}";
  const TextRead expected = read_text(table);
  CHECK(expected.report.stored == count);
  for (const std::string& text : {table, points, answer}) {
    REQUIRE(text.size() > limits::layout_bytes);
    const std::string packed = gzipped(text.substr(0, 1000)) + gzipped(text.substr(1000));
    for (const std::string& input : {text, packed}) {
      const TextRead read = read_text(input, "", 2);
      CHECK(problems_of(read) == "");
      CHECK(static_cast<bool>(read.stored == expected.stored));
    }
    CHECK(problems_of(read_text(packed.substr(0, packed.size() - 3))) == Contains("cut short"));
  }
  CHECK(problems_of(read_text(gzipped(table).replace(5000, 4, "oops"))) == Contains("damaged"));
}

}  // namespace
}  // namespace dendro
