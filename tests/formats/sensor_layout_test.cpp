#include <random>

#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

doctest::String readings_of(std::string_view text, std::string_view parameters = "") {
  return read_text(text, parameters).readings().c_str();
}

TEST_CASE("one long table reads the same however it was saved") {
  for (const char* text : {
           "serial,channel,time,value,flags\nA,t,1700000000000,1.5,0\nA,t,1700000001000,-2,4\n",
           "\xef\xbb\xbfserial,channel,time,value,flags\r\nA,t,1700000000,1.5,0\r\nA,t,1700000001,-2,4",
           "serial,channel,time,value,flags\rA,t,1700000000,1.5,\rA,t,1700000001,-2,0x4\r",
           "Flags, Value, Time, Channel, Serial\n0, +1.50, 2023-11-14T22:13:20Z, t, A\n4, -2e0, 2023-11-14 "
           "23:13:21+01, t, A\n",
           "\"serial\",\"channel\",\"time\",\"value\",\"flags\"\n\"A\",\"t\",\"1700000000.0\",\"1.5\",\"0\"\n\n\"A\",t,"
           "1700000001,-2,4\n",
           "Export;;\n\nserial;channel;time;value;flags;\nA;t;14.11.2023 22:13:20 UTC;1,5;0;\n;;;;;\nA;t;14.11.2023 "
           "22:13:21 UTC;-2;4;\n",
           "serial\tchannel\ttime\tvalue\tflags\nA\tt\t1700000000000000000\t1.5\t0\n# a "
           "remark\nA\tt\t1700000001000000000\t-2\t4\n",
           "serial,channel,time,value,flags,note\nA,t,1700000000,1.5,0,\"two\nlines, \"\"quoted\"\"\"\n"
           "serial,channel,time,value,flags,note\nA,t,1700000001,-2,4\n",
           "serial,channel,Date,Time (GMT-08:00),value,flags\nA,t,11/14/2023,2:13:20 PM,1.5,0\nA,t,11/14/2023,2:13:21 "
           "PM,-2,4\n",
       }) {
    INFO(std::string(text));
    const TextRead read = read_text(text);
    CHECK(read.readings() == "A/t 2023-11-14T22:13:20Z 1.5; A/t 2023-11-14T22:13:21Z -2 [4]");
    CHECK(read.problems() == "");
  }
}

TEST_CASE("a wide table has a channel for each column of numbers") {
  const TextRead read = read_text(
      "#,Time_UTC,a [kN],state,a [kN]\n1,2020-02-24 18:15:21.499998208,0.30000000000000004,ok,NAN\n"
      "2,2020-02-24 18:15:21.5,,ok,4\n",
      "serial=S");
  CHECK(read.readings() ==
        "S/a [kN] 2020-02-24T18:15:21.499998208Z 0.30000000000000004; S/a [kN] (column 5) 2020-02-24T18:15:21.500Z 4");
  CHECK(read.report.missing == 2);
  CHECK(read.report.notices.size() == 4);
  CHECK(readings_of("time,v\n1700000000,-200.0\n1700000001,3\n1700000002,MM\n",
                    "serial=S&channel=c&missing=-200&missing=MM") == "S/c 2023-11-14T22:13:21Z 3");
}

TEST_CASE("a header may be followed by units, or be absent") {
  CHECK(readings_of("\"TOA5\",\"1\"\nTIMESTAMP,RECORD,v\nTS,RN,m\n,,Avg\n2024-01-15 08:00:00,1,2\n",
                    "serial=S&timezone=UTC") == "S/v 2024-01-15T08:00:00Z 2");
  CHECK(readings_of("2024/01/15 08:00:00.5   1.25\n", "serial=S&timezone=UTC") ==
        "S/column3 2024-01-15T08:00:00.500Z 1.25");
  CHECK(readings_of("A,t,1700000000,1,0\n", "serial=S") == Contains("has no header"));
  CHECK(readings_of("serial,channel,time,value\n") == "");
}

TEST_CASE("what is ambiguous stops the reader, with the flag to add") {
  CHECK(readings_of("time,v\n1700000000,1\n") == Contains("--serial"));
  CHECK(readings_of("time,v\n2024-01-15 08:00:00,5\n", "serial=S") == Contains("--timezone"));
  CHECK(readings_of("time (UTC+5.5),v\n2024-01-15 08:00:00,5\n", "serial=S") == Contains("--timezone"));
  CHECK(readings_of("time,v\n01/02/2024 08:00Z,5\n", "serial=S") == Contains("--date-order"));
  CHECK(readings_of("time,v\n24-01-15 08:00Z,5\n", "serial=S") == Contains("--date-order"));
  CHECK(readings_of("time,v\n0.5,5\n", "serial=S") == Contains("--time-unit"));
  CHECK(readings_of("time\tv\n1700000000\t1,250\n", "serial=S") == Contains("--decimal-mark"));
  CHECK(readings_of("time,\xb5S\n1700000000,1\n", "serial=S") == Contains("--encoding"));
  CHECK(readings_of("time,a,b\n1700000000,1,2\n", "serial=S&channel=c") == Contains("--channel names one"));
  CHECK(readings_of("serial,channel,time,min,max\nA,t,1700000000,1,2\n") == Contains("name one of them \"value\""));
  CHECK(readings_of("") == Contains("empty"));
  CHECK(readings_of("hello\n") == Contains("no table"));
}

TEST_CASE("the flags settle what a file does not say") {
  CHECK(readings_of("time,v\n2024-01-15 08:00:00,5\n", "serial=S&timezone=Asia/Jakarta") ==
        "S/v 2024-01-15T01:00:00Z 5");
  CHECK(readings_of("time,v\n2024-01-15 08:00-01:00,5\n", "serial=S&timezone=Asia/Jakarta") ==
        "S/v 2024-01-15T09:00:00Z 5");
  CHECK(readings_of("time,v\n01/02/2024 08:00Z,5\n", "serial=S&date_order=dmy") == "S/v 2024-02-01T08:00:00Z 5");
  CHECK(readings_of("time,v\n-0.5,5\n", "serial=S&time_unit=s") == "S/v 1969-12-31T23:59:59.500Z 5");
  CHECK(readings_of("Zeit;Wert\n14.11.2023 22:13:20;1,250\n", "serial=S&timezone=UTC") ==
        "S/Wert 2023-11-14T22:13:20Z 1.25");
  CHECK(readings_of("time,\xb5S\n1700000000,1\n", "serial=S&encoding=latin1") == "S/µS 2023-11-14T22:13:20Z 1");
  CHECK(readings_of("time,v\n2100-01-01T00:00Z,1\n", "serial=S&allow_future=true") == "S/v 2100-01-01T00:00:00Z 1");
}

TEST_CASE("a wrong flag is named") {
  for (const char* zone : {"Mars/Olympus", "localtime", "/usr/share/zoneinfo/UTC", "Europe/../UTC", "%2B25:00", ""}) {
    CHECK(readings_of("", std::string("timezone=") + zone) == Contains("--timezone must be"));
  }
  CHECK(readings_of("", "interval=0") == Contains("--interval must be"));
  CHECK(readings_of("", "encoding=klingon") == Contains("--encoding must be"));
  CHECK(readings_of("", "serial=a&serial=b") == Contains("more than once"));
  CHECK(readings_of("", "colour=red") == Contains("colour"));
}

TEST_CASE("no damage to a file crashes the reader, or makes it deliver a bad name") {
  const std::string whole =
      "Title\nserial;unit;Date;Time;ms;value;flags\nA;m;13.01.2024;8:00:00 "
      "PM;5;1,5;0\n\"B\"\"\";;29.10.2023;02:30;0;-2e3;0x1\n";
  constexpr std::string_view letters = ",;\t \"\r\n.:-/0123456789eZ#\xff";
  std::mt19937_64 random(1);
  std::uint64_t stored = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = whole;
    for (std::uint64_t left = 1 + random() % 6; left > 0; --left) {
      text.replace(random() % text.size(), random() % 4, random() % 3, letters[random() % letters.size()]);
    }
    INFO(text);
    const TextRead read =
        read_text(text, round % 2 == 0 ? "timezone=Europe/Berlin" : "serial=S&time_unit=s&timezone=UTC");
    stored += read.report.stored;
    for (const auto& [series, readings] : read.stored) {
      REQUIRE(check_sensor_name("serial", series.serial));
      REQUIRE(check_sensor_name("channel", series.channel));
    }
  }
  CHECK(stored > 1000);
}

}  // namespace
}  // namespace dendro
