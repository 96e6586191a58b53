#include <random>

#include "base/limits_input.h"
#include "coordinator/operations/operation_log.h"
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

constexpr std::string_view header = "serial,channel,time,value,flags\n";

TEST_CASE("a bad row is rejected by its line and cause, and the good rows are kept") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"A,t,1700000005000,oops,0", "not a finite number"},
      {"A,t,1700000005000,inf,0", "not a finite number"},
      {"A,t,1700000005000,1e999,0", "not a finite number"},
      {"A,t,1700000005000,9007199254740993,0", "cannot hold"},
      {"A,t,1700000005000,1,4294967296", "flags"},
      {"A,t,1700000005000,1,-1", "flags"},
      {"A,t,1700000005000,1", "4 cells"},
      {"A,t,1700000005000,1,5,0", "6 cells"},
      {"A", "1 cell"},
      {",t,1700000005000,1,0", "serial is empty"},
      {"A,\x01,1700000005000,1,0", "control character"},
      {"\xe9,t,1700000005000,1,0", "--encoding"},
      {"A,t,,1,0", "time is empty"},
      {"A,t,never,never,never", "not a date"},
      {"A,t,2023-02-30T00:00:00Z,1,0", "not a date"},
      {"A,t,2023-11-14T22:13:20,1,0", "--timezone"},
      {"A,t,1700000005,1,0", "1970-01-20"},
      {"A,t,1700000005000.0000001,1,0", "nanosecond"},
      {"A,t,1900000000000,1,0", "--allow-future"},
      {"\"A,t,1700000005000,1,0", "quote"},
  };
  for (const auto& [row, cause] : cases) {
    const std::string shown = row;
    INFO(shown);
    const TextRead first =
        read_text(fmt::format("{}{}\nA,t,1700000000000,1,0\n\"A\",t,1700000001000,2,0\n", header, row));
    CHECK(first.problems().starts_with("2: "));
    const TextRead read =
        read_text(fmt::format("{}A,t,1700000000000,1,0\n\n{}\n\"A\",t,1700000001000,2,0\n", header, row));
    CHECK(read.readings() == "A/t 2023-11-14T22:13:20Z 1; A/t 2023-11-14T22:13:21Z 2");
    CHECK(read.report.rejected == 1);
    CHECK(read.problems().starts_with("4: "));
    CHECK(doctest::String(read.problems().c_str()) == Contains(cause));
  }
}

TEST_CASE("of the rows at one instant the first is kept, and the others are counted") {
  const TextRead read =
      read_text("time,v\n1700000001,20.6\n1700000000,20.3\n1700000000,20.5\n1700000000,20.3\n", "serial=A");
  CHECK(read.readings() == "A/v 2023-11-14T22:13:20Z 20.3; A/v 2023-11-14T22:13:21Z 20.6");
  CHECK(read.report.duplicates == 1);
  CHECK(read.report.conflicts == 1);
  CHECK(doctest::String(read.problems().c_str()) == Contains("is 20.5, but line 3 has 20.3"));
}

TEST_CASE("local times follow the clock changes") {
  const auto hours = [](std::initializer_list<const char*> rows, const char* day = "2023-10-29") {
    std::string text = "time,v\n";
    for (const char* row : rows) text += fmt::format("{} {}\n", day, row);
    const TextRead read = read_text(text, "serial=S&timezone=Europe/Berlin");
    std::string found = read.problems();
    for (const auto& [time, reading] : read.stored.begin()->second)
      found += fmt::format("{}={} ", time_text(time).substr(11, 5), reading.first);
    return doctest::String(found.c_str());
  };
  const char* five = "00:00=1 00:30=2 01:00=3 01:30=4 02:00=5 ";
  CHECK(hours({"02:00,1", "02:30,2", "02:00,3", "02:30,4", "03:00,5"}) == five);
  CHECK(hours({"03:00,5", "02:30,4", "02:00,3", "02:30,2", "02:00,1"}) == five);
  CHECK(hours({"01:00,1", "02:00,2", "02:00,3", "03:00,4"}) == "23:00=1 00:00=2 01:00=3 02:00=4 ");
  CHECK(hours({"02:30,1"}) == "00:30=1 ");
  const doctest::String spring = hours({"01:30,1", "02:30,2", "03:30,3"}, "2023-03-26");
  CHECK(spring == Contains("3: the time 2023-03-26T02:30:00 does not exist"));
  CHECK(spring == Contains("00:30=1 01:30=3 "));
}

TEST_CASE("a change of unit starts a new delivery, in the file's order") {
  const TextRead read = read_text(
      "serial,channel,time,value,unit,interval\nA,t,1700000000,1,m,0.5\nA,t,1700000001,2,cm,\nA,t,1700000001,3,m,0."
      "5\n");
  std::string units;
  for (const Delivery& delivery : read.shipments.at(0).deliveries())
    units += fmt::format("{}/{} ", delivery.unit, delivery.interval);
  CHECK(units == "m/500000000 cm/0 m/500000000 ");
  CHECK(read.problems().starts_with("4: conflict"));
}

TEST_CASE("any order of rows, on any number of threads, gives the first reading at each instant") {
  struct Written {
    std::uint64_t sensor, step, value;
  };
  std::mt19937_64 random(7);
  std::vector<Written> rows;
  for (std::uint64_t i = 0; i < 160'000; ++i)
    rows.push_back({i / 40'000, i % 40'000 - (i % 5000 == 9 ? 7 : 0), random() % 1000});
  std::size_t threads = 1;
  SUBCASE("by sensor") { threads = 3; }
  SUBCASE("by time") { std::ranges::stable_sort(rows, {}, &Written::step); }
  SUBCASE("newest first") { std::ranges::reverse(rows); }
  SUBCASE("shuffled") {
    std::ranges::shuffle(rows, random);
    threads = 4;
  }

  std::string text = "serial,channel,time,value,note\n";
  TextRead expected;
  std::uint64_t line = 2;
  for (const auto& [sensor, step, value] : rows) {
    const bool two_lines = value % 3 == 0;
    const auto time = static_cast<Nanos>(1'699'920'000 + step * 5);
    text += fmt::format("S{},c,{},{},{}\n", sensor, time, value, two_lines ? "\"a\nb,\"\"\"" : "5\" nail");
    const auto [entry, is_new] =
        expected.stored[{fmt::format("S{}", sensor), "c"}].emplace(time * nanos_per_second, std::pair(value, 0));
    if (entry->second.first != static_cast<double>(value)) expected.report.list(line, "");
    line += two_lines ? 2 : 1;
  }
  REQUIRE(text.size() > limits::layout_bytes);

  const TextRead read = read_text(text, "", threads);
  CHECK(static_cast<bool>(read.stored == expected.stored));
  CHECK(read.report.stored + read.report.duplicates + read.report.conflicts == rows.size());
  CHECK(std::ranges::equal(read.report.problems, expected.report.problems, {}, &Problem::line, &Problem::line));
  std::size_t deliveries = 0;
  for (const Shipment& shipment : read.shipments) deliveries += shipment.deliveries().size();
  CHECK(deliveries <= 4 * (3 + 2));  // Three days of each sensor. Shuffled rows pass for ordered ones at first.
}

TEST_CASE("the shortcut for wide rows gives what the general way does") {
  constexpr std::array cells{"1.5", "-20", "", "NAN", "\"NAN\"", "\"7\"", "-200", "1e3", "0.30000000000000004",
                             " 4",  "x"};
  constexpr std::array clocks{" 08:{:02}:{:02}", "T09:{:02}:{:02}.25Z", " 10:{:02}:{:02}+01:00", " 1:{:02}:{:02} PM",
                              " 2{}:6{}:00"};
  std::mt19937_64 random(5);
  std::string usual = "#,time,a,note,b\n";
  std::string padded = usual;
  for (int row = 0; row < 3600; ++row) {
    const bool odd = row > 1500 && random() % 3 == 0;
    const std::string time =
        "2024-01-15" + fmt::format(fmt::runtime(clocks[odd ? random() % clocks.size() : 0]), row / 60, row % 60);
    const std::string rest = fmt::format("{},\"a,b\",{}\r\n", cells[random() % (odd ? cells.size() : 5)],
                                         cells[random() % (odd ? cells.size() : 2)]);
    usual += fmt::format(fmt::runtime(row % 2 == 0 ? "{},{},{}" : "{},\"{}\",{}"), row, time, rest);
    padded += fmt::format("{}, {},{}", row, time, rest);
  }
  const char* parameters = "serial=S&timezone=Europe/Oslo&missing=-200&shift=1s";
  const TextRead fast = read_text(usual, parameters);
  const TextRead general = read_text(padded, parameters);
  CHECK(general.report.stored > 4000);
  CHECK(static_cast<bool>(fast.stored == general.stored));
  CHECK(fast.report.json({}) == general.report.json({}));
}

TEST_CASE("more series than a reader remembers are all kept apart") {
  constexpr std::uint64_t sensors = limits::held_slices + 5000;
  std::string text(header);
  for (std::uint64_t row = 0; row < 3 * sensors; ++row) {
    text += fmt::format("S{0},c,{1},{0},0\n", row % sensors, 1'700'000'000 + row / sensors);
  }
  const TextRead read = read_text(text, "", 2);
  CHECK(read.stored.size() == sensors);
  CHECK(std::ranges::all_of(read.stored, [](const auto& series) {
    const auto is_own = [&](const auto& reading) {
      return fmt::format("S{}", reading.second.first) == series.first.serial;
    };
    return series.second.size() == 3 && std::ranges::all_of(series.second, is_own);
  }));
}

TEST_CASE("blocks that take many steps lose nothing, and keep their line numbers, on any number of threads") {
  constexpr std::uint64_t columns = 200;
  constexpr std::uint64_t rows = 3000;
  std::string text = "time";
  std::string ones;
  for (std::uint64_t column = 1; column < columns; ++column) {
    text += fmt::format(",c{}", column);
    ones += ",1";
  }
  text += ",last\n";
  // Most rows share a day, which makes many readings. Every tenth is on a day of its own, which makes many slices.
  for (std::uint64_t row = 0; row < rows; ++row) {
    const std::uint64_t time = 1'500'000'000 + (row % 10 == 9 ? row * 86'400 : row);
    text += fmt::format("{}{},{}\n", time, ones, row % 1000 == 999 ? "x" : "2");
  }
  text += fmt::format("1500000000{},3\n", ones);
  for (const std::size_t threads : {1, 3}) {
    const TextRead read = read_text(text, "serial=S", threads);
    CHECK(read.report.stored == columns * rows - 3);
    CHECK(read.report.duplicates == columns - 1);
    CHECK(std::ranges::equal(read.report.problems, std::array<std::uint64_t, 4>{1001, 2001, 3001, 3002}, {},
                             &Problem::line));
  }
}

TEST_CASE("shipments overlap only where one series' spans meet") {
  const auto shipment = [](const char* rows) { return read_text(std::string(header) + rows).shipments.at(0); };
  const Shipment first = shipment("A,t,1700000000,1,0\nA,t,1700000005,1,0\n");
  CHECK(first.overlaps(shipment("A,t,1700000005,2,0\n")));
  CHECK_FALSE(first.overlaps(shipment("A,t,1700000006,2,0\nA,u,1700000005,2,0\n")));
}

TEST_CASE("short rows under a wide header cost no more than they bring") {
  constexpr std::size_t short_rows = 100'000;
  std::string text = "serial,time";
  std::string values;
  for (int column = 0; column < 5000; ++column) {
    text += fmt::format(",c{}", column);
    values += ",1.5";
  }
  for (int row = 0; row < 300; ++row) text += fmt::format("\nA,{}{}", 1'700'000'000 + row, values);
  for (std::size_t row = 0; row < short_rows; ++row) text += fmt::format("\ns{},1700000000", row);
  CHECK(read_text(text + "\nA,1700001000" + values + '\n').report.rejected == short_rows);
}

TEST_CASE("a row or a header past the limits is refused") {
  CHECK(read_text(std::string(header) + "A,t,1700000000,1,0\n" + std::string(5 * limits::mib, 'x'))
            .failure.starts_with("the row at byte 51 is longer"));
  CHECK(read_text("time" + std::string(limits::columns_max, ',') + "\n").failure.ends_with("10000 columns"));
}

}  // namespace
}  // namespace dendro
