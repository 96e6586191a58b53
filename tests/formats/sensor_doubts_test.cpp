// What a reader might get wrong in silence: it is read right, or asked.
#include "base/limits_input.h"
#include "formats/input/answers.h"
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

constexpr const char* told = "serial=S&timezone=UTC";

doctest::String failure_of(std::string_view text, std::string_view parameters = told) {
  return read_text(text, parameters).failure.c_str();
}

// "channel=value" for each reading, by series and time.
std::string values_of(const TextRead& read) {
  std::string text = read.failure;
  for (const auto& [series, readings] : read.stored) {
    for (const auto& [time, reading] : readings)
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", series.channel, reading.first);
  }
  return text;
}

// More than the layout is learnt from, a second apart.
std::string many_rows(std::string_view rest, int first = 0) {
  std::string rows;
  for (int row = first; rows.size() < limits::layout_bytes + limits::block_bytes; ++row)
    rows += fmt::format("{},{}\n", 1'700'000'000 + row, rest);
  return rows;
}

TEST_CASE("a column that may tell series apart is used or asked about") {
  const char* rooms = "time,room,t,h\n1700000000,attic,1,2\n1700000007,cellar,3,4\n";
  CHECK(failure_of(rooms) == Contains("--tag-column"));
  CHECK(values_of(read_text(rooms, "serial=S&tag_column=room")) == "attic.h=2 attic.t=1 cellar.h=4 cellar.t=3");
  CHECK(values_of(read_text(rooms, "serial=S&skip=room")) == "h=2 h=4 t=1 t=3");
  for (const char* text :
       {"time,sensor_id,t\n1700000000,7,1\n1700000001,8,2\n", "time,v,unit\n1700000000,1,°C\n1700000001,2,%\n",
        "time,channel,value,depth\n1700000000,t,1,10\n1700000001,t,2,20\n",
        "time,site,t\n1700000000,A,1\n1700000001,,1\n1700000002,,1\n1700000003,,1\n1700000004,B,2\n",
        R"({"s":[{"depth":5,"data":[{"time":1700000000,"v":1}]},{"depth":10,"data":[{"time":1700000001,"v":2}]}]})",
        R"({"time":1700000000,"sensors":[{"id":1,"value":1.5},{"id":2,"value":2.5}]})",
        "<r><s id='1'><p t='1700000000' v='1'/></s><s id='2'><p t='1700000001' v='2'/></s></r>",
        R"([{"time":1700000000,"room":"a","t":1},{"time":1700000001,"room":"b","t":2}])"})
    CHECK(failure_of(text) == Contains("--tag-column"));
  CHECK(values_of(read_text("time,t,status\n1700000000,1,ok\n1700000001,2,low\n", told)) == "t=1 t=2");
  CHECK(values_of(read_text("time,name,value\n1700000000,t,1\n1700000001,h,2\n", told)) == "h=2 t=1");
  CHECK(values_of(read_text("#group,false\n,table,_time,_value,_field,_measurement,sensor_id\n,0,1700000000,1,value,t,"
                            "A\n,1,1700000001,2,value,h,A\n")) == "h=2 t=1");
}

TEST_CASE("one value in different tags names different channels") {
  for (const char* text : {"time,a,b,t\n1700000000,x,,1\n1700000001,,x,2\n1700000002,x,x,3\n",
                           R"([{"time":1700000000,"a":"x","t":1},{"time":1700000001,"b":"x","t":2},)"
                           R"({"time":1700000002,"b":"x","a":"x","t":3}])",
                           "m,a=x t=1 1700000000\nm,b=x t=2 1700000001\nm,a=x,b=x t=3 1700000002\n"})
    CHECK(values_of(read_text(text, "serial=S&tag_column=a&tag_column=b")) == "_.x.t=2 x.t=1 x.x.t=3");
}

TEST_CASE("a column that changes only after the first rows does not merge its series") {
  for (const std::size_t threads : {1, 3}) {
    const TextRead read =
        read_text("time,room,t\n" + many_rows("attic,1") + "1600000000,cellar,2\n1600000001,,3\n", told, threads);
    CHECK(read.report.rejected == 1);
    CHECK(doctest::String(read.problems().c_str()) == Contains("changes to \"cellar\""));
  }
}

TEST_CASE("each header is followed, wherever a block ends, on any number of threads") {
  CHECK(values_of(read_text("time,t,l\n1700000000,1,100\ntime,l,t,x\n1700000001,102,2,7\n1700000002,103,3,8\n",
                            told)) == "l=100 l=102 l=103 t=1 t=2 t=3 x=7 x=8");
  CHECK(read_text("Serial: A1\ntime,v\n1700000000,1\nSerial: B2\ntime,v\n1700000001,2\n").readings() ==
        "A1/v 2023-11-14T22:13:20Z 1; B2/v 2023-11-14T22:13:21Z 2");
  const TextRead refused =
      read_text("time,v\n1700000000,1\ntime,room,v\n1700000001,a,2\n1700000002,b,3\ntime,v\n1700000003,4\n", told);
  CHECK(values_of(refused) == "v=1 v=4");
  CHECK(refused.report.rejected == 2);

  std::string text;
  constexpr int rows = 300'000;
  for (int row = 0, section = 0; row < rows; ++row) {
    if (row % 997 == 0) text += ++section % 2 == 0 ? "# restarted\ntime,a,b\n" : "time,b,a\n";
    text += fmt::format("{},{}\n", 1'700'000'000 + row, section % 2 == 0 ? "1.25,2.25" : "2.25,1.25");
  }
  for (const std::size_t threads : {1, 3}) {
    TextRead read = read_text(text, told, threads);
    CHECK(read.report.stored == 2 * rows);
    CHECK(std::ranges::all_of(read.stored[{"S", "a"}], [](const auto& each) { return each.second.first == 1.25; }));
  }
}

TEST_CASE("names, truths, units and short rows are read as they are meant") {
  CHECK(values_of(read_text("\t\tTemp\tHeat\tUV\nDate\tTime\tOut\tIndex\tIndex\n2024-01-15\t12:10\t1\t2.5\t3\n",
                            told)) == "Heat Index=2.5 Temp Out=1 UV Index=3");
  CHECK(values_of(read_text("time,Index,v\n1700000000,5,1\n1700000001,2,1\n1700000002,7,1\n", told)) ==
        "Index=5 Index=2 Index=7 v=1 v=1 v=1");
  CHECK(values_of(read_text("time,v,pump\n1700000000,1,True\n1700000001,unknown,off\n", told)) == "pump=1 pump=0 v=1");
  CHECK(values_of(read_text("time,a,b\n1700000000,1,5\n1700000001,2\n1700000002,3\n", told)) == "a=1 a=2 a=3 b=5");
  CHECK(read_text("time,a,b\n1700000000,1,5\n1700000001,2\n1700000002,3,6\n", told).report.rejected == 1);
  CHECK(read_text("time,a,n\n1700000000,1,18446744073708291555\n", told).report.rejected == 1);
  const TextRead scaled = read_text("time,u,v\n1700000000,1.5 V,1\n1700000001,950 mV,2\n", told);
  CHECK(values_of(scaled) + scaled.units() == "u=1.5 v=1 v=2 u:V");
  CHECK(scaled.report.rejected == 1);
  check_cases(
      {{"TIMESTAMP,G\n,Gauge type\nFactor,0.1\n,\nUNITS,kPa\n2024/01/15 08:00:00,2\n", told,
        "S/G 2024-01-15T08:00:00Z 2 G:kPa"},
       {"time,v\n01/15/24  08:00:00  PM,2\n", told, "S/v 2024-01-15T20:00:00Z 2"},
       {"time,utc_offset,v\n2024-01-15 08:00,+01:00,1\n2024-07-15 08:00,+02:00,2\n", "serial=S",
        "S/v 2024-01-15T07:00:00Z 1; S/v 2024-07-15T06:00:00Z 2"},
       {"1;2024-01-15 08:00;5\n2;2024-01-15 09:00;6\n3;2024-01-15 10:00;\n", "serial=S&timezone=UTC&channel=v",
        "S/v 2024-01-15T08:00:00Z 5; S/v 2024-01-15T09:00:00Z 6"},
       {R"({"out":[{"time":"20130101:0010","v":1}]})", told, "S/v 2013-01-01T00:10:00Z 1"},
       {R"({"serial":"A","data":[{"time":1700000000,"v":1}],"gateway":{"serial":"G"}})", "",
        "A/v 2023-11-14T22:13:20Z 1"},
       {R"({"e":{"unit":"Wh","values":[{"time":1700000000,"value":1}]},"p":{"unit":"W","values":[{"time":1700000000,"value":2}]}})",
        told, "S/e 2023-11-14T22:13:20Z 1; S/p 2023-11-14T22:13:20Z 2 e:Wh p:W"},
       {"Date;Time;v\n09.09.2024;12:30;2\n", told, "S/v 2024-09-09T12:30:00Z 2"},
       {"Day;00:00-12:00;12:00-00:00\n15/01/2024;1;2\n", told,
        "S/value 2024-01-15T00:00:00Z 1; S/value 2024-01-15T12:00:00Z 2"},
       {"Year,DOY,MST,v\n2024,15,5,1\n2024,15,955,2\n", told, "S/v 2024-01-15T00:05:00Z 1; S/v 2024-01-15T09:55:00Z 2"},
       {"2024,15,955,2\n", "serial=S&timezone=UTC&channel=v&time_column=1&time_column=2&time_column=3",
        "S/v 2024-01-15T09:55:00Z 2"}});
}

TEST_CASE("a marker that is far from its series' other values is held back until it is explained") {
  const char* text = "time,t,p\n1700000000,20,1002\n1700000001,-999,999.9\n1700100000,-999,999\n";
  const TextRead held = read_text(text, told);
  CHECK(values_of(held) == "p=1002 p=999.9 p=999 t=20");
  REQUIRE(held.report.kinds.size() == 1);
  CHECK(held.report.kinds[0].lines == std::vector<std::uint64_t>{3, 4});
  CHECK(read_text(text, "serial=S&missing=-999").report.rejected == 0);
  CHECK(values_of(read_text(text, "serial=S&real=-999&pick=t")) == "t=20 t=-999 t=-999");
  CHECK(values_of(read_text("time,p\n1700000000,999\n1700100000,1001\n", told)) == "p=999 p=1001");
  CHECK(read_text("time,v\n" + many_rows("-9999"), told).report.stored == 0);
}

TEST_CASE("counted times go from the start that is given or stated, and never contradict it") {
  const char* both = "S/v 2024-01-15T08:00:00Z 1; S/v 2024-01-15T08:00:00.500Z 2";
  const char* start = "serial=S&start=2024-01-15T08:00Z";
  check_cases({{"time,v\n0,1\n5.0E-1,2\n", start, both},
               {"Time [ms];v\n0;1\n500;2\n", start, both},
               {"v\n1\n2\n", "serial=S&start=2024-01-15T08:00Z&interval=0.5", both},
               {"Date\t2024/01/15\nTime\t08:00:00\n***\nX_Value\tv\tComment\n0.0\t1\tOK\n0.5\t2\tOK\n", told, both},
               {"# start_time = Jan 15 2024 08:00:00 [first scan]\ntime,v\n758620800,1\n758620800.5,2\n", told, both},
               {"Date,v\n45306.333333333,1\n45306.333339120,2\n", "serial=S&timezone=UTC&time_unit=excel", both}});
  CHECK(failure_of("Start time: 2024-01-15 08:00\ntime,v\n600000000,1\n") == Contains("--start"));
  CHECK(failure_of("Start time: 2024-01-15 08:00\ntime,v\n2000-01-01 00:00,1\n") == Contains("--shift"));
  CHECK(failure_of("time,v\n23:59:00,1\n00:00:00,2\n", start) == Contains("turn back"));
}

TEST_CASE("one run names all that is open, and each kind of problem is told once") {
  const doctest::String all = failure_of(
      "Zeit;\xb0"
      "F\n01/02/2024 08:00;1\n",
      "");
  for (const char* flag : {"--encoding", "--serial", "--timezone", "--date-order"}) CHECK(all == Contains(flag));
  std::string text = "time,°F\n1700000000,1\n";
  for (int row = 1; row <= 300; ++row)
    text += row % 2 == 0 ? fmt::format("{},ø{}\n", 1'700'000'000 + row, row) : fmt::format("{}x,1\n", row);
  const TextRead read = read_text(text, told);
  REQUIRE(read.report.kinds.size() == 2);
  CHECK(read.report.kinds[1].count == 150);
  CHECK(doctest::String(read.report.kinds[1].text().c_str()) == Contains("line 4: \"ø2\" in \"°F\""));
  CHECK(failure_of("Date [DD-MM-YYYY],v\n5/11/2017,1\n") == Contains("--date-order"));
  CHECK(failure_of("time,A,time,B\n1700000000,1,1700000030,2\n") == Contains("both hold times"));
  CHECK(failure_of("%PDF-1.7\n") == Contains("a PDF"));
  CHECK(failure_of(std::string_view("PAR1\x15\0", 6)) == Contains("Parquet"));
  CHECK(read_text("PAR1,time\n1,1700000000\n", told).report.stored == 1);
}

TEST_CASE("of a last line without an end, only the number that may grow is provisional") {
  const auto provisional = [](std::string_view text) {
    const TextRead read = read_text(text, told);
    std::string found = read.problems().substr(0, 2);
    for (const Shipment& shipment : read.shipments) {
      for (const Delivery& delivery : shipment.deliveries())
        found += delivery.provisional ? delivery.series.channel : "";
    }
    return found;
  };
  CHECK(provisional("time,a,b\n1700000000,1,2\n1700000001,1,2") == "b");
  CHECK(provisional("time,a,b\n1700000000,1,2\n1700000001,1,") == "");
  CHECK(provisional("time,a\n1700000000,1.25e-3\n1700000001,1.2") == "3:");
  CHECK(provisional("a,time\n1,2024-01-15 08:00\n2,2024-01-16") == "3:");
  CHECK(provisional("m a=1 1700000000123\nm a=2 1700000001") == "2:");
}

TEST_CASE("nested and wrapped JSON, SenML, XML and exports give their readings") {
  for (
      const auto& [text, expected] : std::vector<std::pair<const char*, const char*>>{
          {R"({"time":1700000000,"b":3,"E":{"P":12},"ph":[1,2]})", "E.P=12 b=3 ph.0=1 ph.1=2"},
          {R"({"energy":{"unit":"Wh","count":2,"values":[{"date":"2024-01-15 08:00","value":1},{"date":"2024-01-15 09:00","value":2}]}})",
           "energy=1 energy=2"},
          {R"({"a":[{"time":1700000000,"v":1}],"b":[{"time":1700000000,"v":2}]})", "a.v=1 b.v=2"},
          {R"({"time":1700000000,"sensors":[{"name":"t","value":1},{"name":"h","value":2}]})", "h=2 t=1"},
          {R"({"lat":5,"hourly":{"time":["2024-01-15T08:00","2024-01-15T09:00"],"t":[1,2]}})", "t=1 t=2"},
          {R"({"level":[[1700000000,1],[1700000001,2]]})", "level=1 level=2"},
          {R"({"columns":["time","t"],"data":[[1700000000,1]]})", "t=1"},
          {R"({"t":{"1700000000000":1},"h":{"1700000000000":2}})", "h=2 t=1"},
          {R"([{"bn":"d:","bt":1.7e9,"bv":10,"n":"t","v":0.5},{"n":"t","v":1,"t":60},{"n":"s","vs":"x"}])",
           "t=10.5 t=11"},
          {R"({"end_device_ids":{"device_id":"d"},"received_at":"2024-01-15T08:00:00Z","uplink_message":{"f_cnt":7,"decoded_payload":{"t":1}}})",
           "t=1"},
          {R"({"time":"2024-01-15T08:00:00Z","deviceInfo":{"devEui":"0a"},"fCnt":7,"object":{"t":1},"rxInfo":[{"rssi":-50}]})",
           "t=1"},
          {R"({"time":"2024-01-15T08:00:00Z","deviceInfo":{"devEui":"0a"},"object":{"bat":3,"log":[{"time":"2024-01-15T07:00:00Z","t":1}]}})",
           "bat=3 t=1"},
          {"<?xml version='1.0'?>\n<r><info><Date>2024/02/01</Date><by>x</by></info><Data><Log "
           "id='1'><Date>2024/01/15</Date><Time>08:00:00</Time><ch1>1</ch1></Log>\n"
           "<Log id='2'><Date>2024/01/15</Date><Time>09:00:00</Time><ch1>2</ch1></Log></Data></r>",
           "ch1=1 ch1=2"},
          {"<r><level><p t='2024-01-15T08:00Z'>1</p><p t='2024-01-15T09:00Z'>2</p></level></r>", "p=1 p=2"}}) {
    const std::string shown = text;
    INFO(shown);
    const TextRead read = read_text(text, told);
    CHECK(values_of(read) + read.problems() == expected);
  }
  CHECK(failure_of("<?xml version='1.0'?><!DOCTYPE r [<!ENTITY a 'b'>]><r/>") == Contains("DOCTYPE"));
  CHECK(failure_of(R"({"time":[1700000000,1700000001],"t":[1]})") == Contains("differ in length"));
  CHECK(failure_of(R"([{"n":"t","v":1,"t":-5}])") == Contains("--start"));
  const char* two =
      "# DDL\nCREATE DATABASE a WITH NAME autogen\n# CONTEXT-DATABASE:a\nm t=1 1700000000\n# CONTEXT-DATABASE:b\nm t=2 "
      "1700000001\n";
  CHECK(failure_of(two, "") == Contains("--database"));
  CHECK(values_of(read_text(two, "database=b")) == "t=2");
  CHECK(doctest::String(read_text("m n=18446744073708291555u 1700000000\n").problems().c_str()) ==
        Contains("cannot hold"));
}

TEST_CASE("a profile is chosen by a path before a header, and gives way to flags") {
  CHECK(match_path("{serial}_*.csv", "/in/P3_2024_01.csv") == "P3");
  CHECK(match_path("north/{serial}/*", "/north/P3/a.csv") == "P3");
  CHECK_FALSE(match_path("*.csv", "/a.csv/b"));
  const std::vector<Profile> profiles{{"any", {"*.csv"}, {}, {{"serial", "any"}}},
                                      {"own", {"p{serial}_x.csv"}},
                                      {"twin", {"*.dat"}, {}, {{"serial", "1"}}},
                                      {"twin2", {"*.dat"}, {}, {{"serial", "2"}}},
                                      {"head", {}, "time,v", {{"serial", "head"}}}};
  const auto serial_of = [&](const char* path, const char* given = "") {
    const auto found =
        Answers(profiles, Query(given), Spelling::flag, test_now, {}).for_file(path, "title\r\ntime,v\r\n");
    return doctest::String((found ? found->options.serial : found.error().message).c_str());
  };
  CHECK(serial_of("a.csv") == "any");
  CHECK(serial_of("p7_x.csv") == "7");
  CHECK(serial_of("a.txt") == "head");
  CHECK(serial_of("a.csv", "serial=S") == "S");
  CHECK(serial_of("a.csv", "profile=none") == "");
  CHECK(serial_of("a.dat") == Contains("equally"));
  CHECK(serial_of("a.csv", "profile=own") == Contains("does not fit"));
}

}  // namespace
}  // namespace dendro
