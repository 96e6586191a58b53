#include <bit>
#include <charconv>
#include <random>

#include "formats/output/printer.h"
#include "formats/url.h"
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

constexpr Nanos some_time = 1'700'000'000 * nanos_per_second;

Result<QueryOptions> options_of(std::string_view parameters) {
  return parse_query_options(Query(parameters), Spelling::parameter, test_now);
}

std::string answer(std::string_view parameters, std::vector<QueryPiece> pieces) {
  ReadingsPrinter printer(options_of(parameters)->print);
  std::string text = printer.opening();
  std::string part;
  for (const Passage& passage : printer.divide(std::move(pieces))) {
    REQUIRE(printer.print(passage, part));
    text += part;
  }
  return text + printer.closing();
}

double some_double(std::mt19937_64& random) {
  const auto digits = static_cast<std::int64_t>(random()) >> (random() % 64);
  const double any = std::bit_cast<double>(random());
  return random() % 4 == 0 && std::isfinite(any) ? any : static_cast<double>(digits) / powers_of_ten[random() % 16];
}

TEST_CASE("a printed value parses back to the same bits, with the standard parser and with ours") {
  std::mt19937_64 random(1);
  ValuePrinter printer;
  ValuePrinter of_columns;
  for (int round = 0; round < 200'000; ++round) {
    const double value = round == 0 ? -0.0 : some_double(random);
    std::array<char, ValuePrinter::room> room{};
    const std::string_view text(room.data(), printer.print(room.data(), value));
    CellText cell{};
    of_columns.print({&value, 1}, {&cell, 1});
    if (std::string_view(cell.text.data(), cell.size) != text) FAIL(fmt::format("{} has two texts", value));
    double back = 1;
    std::from_chars(text.begin(), text.end(), back);
    const auto bits = std::bit_cast<std::uint64_t>(value);
    if (std::bit_cast<std::uint64_t>(back) != bits ||
        std::bit_cast<std::uint64_t>(whole_value(text).value_or(NAN)) != bits) {
      FAIL(fmt::format("{} was printed as {}", value, text));
    }
  }
}

TEST_CASE("raw CSV is read again unchanged") {
  std::mt19937_64 random(2);
  TextRead expected;
  std::vector<QueryPiece> pieces;
  for (const char* name : {"plain", "a,\"b\"", " padded ", "=1+1", "'=x", "-5", "#7", "1700000000", "time", "a;b",
                           "°C of a name that is longer than most"}) {
    Readings readings;
    for (Nanos time = some_time; readings.size() < 4000;
         time += 1 + static_cast<Nanos>(random() % 1000 * (random() % 2 == 0 ? 1 : 1'000'000))) {
      readings.push_back(time, some_double(random), random() % 2 == 0 ? 0 : static_cast<std::uint32_t>(random()));
      expected.stored[{name, name}][time] = {readings.values.back(), readings.flags.back()};
    }
    pieces.push_back({{name, name}, "", pack_chunk(readings)});
    CHECK(read_text(answer("format=csv", {pieces.back()})).report.stored == readings.size());
  }
  for (const char* parameters : {"format=csv", "format=csv&epoch=s", "format=csv&epoch=ms", "format=csv&epoch=ns"}) {
    const std::string text = answer(parameters, pieces);
    CHECK(text.find("\n=") == std::string::npos);
    const TextRead read = read_text(text);
    CHECK(read.problems() == "");
    CHECK(static_cast<bool>(read.stored == expected.stored));
  }
}

TEST_CASE("JSON has an entry for each series and unit") {
  const std::string chunk = pack_chunk({{some_time, some_time + 1000}, {1.5, 20}, {0, 2}});
  const std::string rows = "[1700000000000,1.5,0],[1700000000000.001,20,2]";
  const std::string columns = R"("columns":["time","value","flags"])";
  CHECK(answer("format=json&epoch=ms",
               {{{"A\"", "t"}, "", chunk}, {{"A\"", "t"}, "", chunk}, {{"A\"", "t"}, "m", chunk}}) ==
        R"({"series":[{"serial":"A\"","channel":"t","unit":null,)" + columns + R"(,"rows":[)" + rows + "," + rows +
            R"(]},{"serial":"A\"","channel":"t","unit":"m",)" + columns + R"(,"rows":[)" + rows + "]}]}\n");
  CHECK(answer("format=json", {}) == "{\"series\":[]}\n");
}

TEST_CASE("reduced rows hold the stats that were asked for") {
  const QueryPiece piece{{"A", "t"}, "", "", {{0, {4, -1, 2.5, 3}}, {nanos_per_day, {2, 1e308, 1e308, INFINITY}}}};
  CHECK(answer("format=csv&every=1d", {piece}) ==
        "serial,channel,time,count,min,max,mean\nA,t,1970-01-01T00:00:00Z,4,-1,2.5,0.75\nA,t,1970-01-02T00:00:00Z,2,1e+"
        "308,1e+308,\n");
  CHECK(answer("format=json&points=9&stats=sum,count", {piece})
            .ends_with(
                R"(["time","sum","count"],"rows":[["1970-01-01T00:00:00Z",3,4],["1970-01-02T00:00:00Z",null,2]]}]})"
                "\n"));
}

TEST_CASE("a query's times and durations take every documented form") {
  for (const char* from :
       {"2023-11-14T22:13:20Z", "2023-11-14T23:13:20%2B01:00", "2023-11-14+22:13:20", "1700000000000", "-100000000s"}) {
    CHECK(options_of(std::string("from=") + from)->query.span == TimeSpan{some_time, all_time.to});
  }
  CHECK(options_of("to=1970-01-02")->query.span.to == nanos_per_day);
  CHECK(options_of("every=1.5m")->query.grid->width == 90 * nanos_per_second);
  CHECK(options_of("every=3mo")->query.grid->months == 3);
  CHECK(options_of("exclude_flags=0x6")->query.exclude_flags == 6);
}

TEST_CASE("a wrong query parameter is named") {
  for (const std::string_view parameters :
       {"evry=1d", "every=0s", "every=1", "every=99999999999w", "points=0", "every=1d&points=5", "from=yesterday",
        "from=", "from=2024-01-02&to=2024-01-01", "to=1&to=2", "stats=sum", "stats=median&every=1d", "format=xml",
        "epoch=days", "exclude_flags=-1", "serial="}) {
    INFO(std::string(parameters));
    const auto options = options_of(parameters);
    REQUIRE_FALSE(options);
    CHECK(doctest::String(options.error().message.c_str()) ==
          Contains(std::string(parameters.substr(0, parameters.find('='))).c_str()));
  }
}

}  // namespace
}  // namespace dendro
