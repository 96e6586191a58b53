#include "storage/sensor/series_key.h"

#include <doctest/doctest.h>

namespace dendro {
namespace {

constexpr std::int32_t day = 16'743;  // 2015-11-04
constexpr Nanos afternoon = span_of_day(day).from + 13 * nanos_per_hour + 5;

TEST_CASE("sensor keys are spelt as documented") {
  const SeriesName series{"S-1", "a~b"};
  CHECK(header_key("acme", series, day).name() == "acme-S~2D1-a~7Eb-2015-11-04");
  CHECK(data_key_name("acme", series, 10'000'000, afternoon) == "acme-S~2D1-a~7Eb-0.01-2015-11-04-13");
  CHECK(data_key_name("acme", series, 10 * nanos_per_second, afternoon) == "acme-S~2D1-a~7Eb-10-2015-11-04");
  CHECK(date_text(-1) == "1969-12-31");
}

TEST_CASE("a sensor key parses back to what it was made of") {
  const SeriesName series{"~2D-", "°C"};
  for (const Nanos interval : {Nanos{1}, 5 * nanos_per_second, nanos_per_day}) {
    const auto key = parse_sensor_key("a-b", data_key_name("a-b", series, interval, afternoon));
    REQUIRE(key);
    CHECK(key->series == series);
    CHECK(key->interval == interval);
    CHECK(key->span == data_span(interval, afternoon));
  }
  const auto header = parse_sensor_key("a-b", header_key("a-b", series, day).name());
  REQUIRE(header);
  CHECK(header->day == day);
  CHECK(header->interval == 0);
}

TEST_CASE("no other spelling is a sensor key") {
  for (const char* name :
       {"", "x-s-c-2015-11-04", "a-s-c-2015-11-4", "a-s-c-2015-02-30", "a-s~2d-c-2015-11-04", "a--c-2015-11-04",
        "a-s-c-9999-11-04", "a-s-c-5-2015-11-04", "a-s-c-10-2015-11-04-00", "a-s-c-5.0-2015-11-04-00",
        "a-s-c-0-2015-11-04-00", "a-s-c-5-2015-11-04-24", "a-s-c-99999999999999-2015-11-04"}) {
    INFO(std::string(name));
    CHECK_FALSE(parse_sensor_key("a", name));
  }
}

TEST_CASE("a bad sensor name is refused for its first fault") {
  CHECK(check_sensor_name("unit", "a\xc2\x85\xff").error().message == "the unit holds the control character U+0085");
  CHECK(check_sensor_name("unit", "\xff\n").error().cause == Cause::not_utf8);
  CHECK(check_sensor_name("unit", "\xc2\xa0\xe2\x80\x85"));
}

TEST_CASE("a sensor name is short UTF-8 without control characters") {
  CHECK(check_sensor_name("unit", "µS/cm"));
  CHECK(check_sensor_name("unit", std::string(255, 'x')));
  for (const char* name : {"", "a\nb", "\xb5S", "\xc2", "\xc2\x85", "\xc0\xaf", "\xed\xa0\x80"}) {
    CHECK_FALSE(check_sensor_name("unit", name));
  }
  CHECK_FALSE(check_sensor_name("unit", std::string(256, 'x')));
}

}  // namespace
}  // namespace dendro
