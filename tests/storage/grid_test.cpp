#include "storage/sensor/grid.h"

#include <doctest/doctest.h>

#include <random>

#include "storage/sensor/series_key.h"
#include "storage/sensor/summary.h"

namespace dendro {
namespace {

std::string dates(TimeSpan span) { return date_text(day_of(span.from)) + " " + date_text(day_of(span.to)); }

TEST_CASE("weeks begin on Monday, and months follow the calendar") {
  const Nanos time = span_of_day(16'743).from + 7;  // Wednesday, 2015-11-04
  CHECK(dates(Grid{7 * nanos_per_day, 0}.bucket(time)) == "2015-11-02 2015-11-09");
  CHECK(dates(Grid{0, 1}.bucket(time)) == "2015-11-01 2015-12-01");
  CHECK(dates(Grid{0, 3}.bucket(time)) == "2015-10-01 2016-01-01");
  CHECK(dates(Grid{0, 12}.bucket(-1)) == "1969-01-01 1970-01-01");
  CHECK(Grid{10, 0}.bucket(-1) == TimeSpan{-10, 0});
}

TEST_CASE("buckets are cut to the times that can be stored") {
  for (const Grid& grid : {Grid{INT64_MAX, 0}, Grid{0, 11'999}}) {
    REQUIRE(grid.valid());
    CHECK(grid.bucket(all_time.from) == TimeSpan{all_time.from, 0});
    CHECK(grid.bucket(all_time.to - 1) == TimeSpan{0, all_time.to});
  }
  for (const Grid& grid : {Grid{}, Grid{1, 1}, Grid{-1, 0}, Grid{0, INT32_MAX}}) CHECK_FALSE(grid.valid());
}

TEST_CASE("a grid for some points never gives more") {
  CHECK(grid_for_points({0, nanos_per_hour}, 10).width == 600 * nanos_per_second);
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    const Nanos from = static_cast<Nanos>(random()) >> (2 + random() % 40);
    const TimeSpan span = round == 0 ? all_time : TimeSpan{from, from + 1 + Nanos(random() >> (2 + random() % 62))};
    const std::uint64_t points = 1 + random() % (round % 2 == 0 ? 1 : 200);
    const Grid grid = grid_for_points(span, points);
    REQUIRE(grid.valid());
    std::uint64_t buckets = 0;
    for (Nanos time = span.from; time < span.to && buckets <= points; time = grid.bucket(time).to) ++buckets;
    REQUIRE(buckets <= points);
  }
}

TEST_CASE("a zone's buckets tile time, through every change of its clock") {
  std::mt19937_64 random(2);
  for (const char* zone :
       {"Europe/Berlin", "Australia/Lord_Howe", "America/St_Johns", "America/Sao_Paulo", "Pacific/Apia"}) {
    for (const Nanos minutes : {7, 60, 120, 1440, 2160}) {
      INFO(zone, " ", minutes);
      const Grid grid{minutes * 60 * nanos_per_second, 0, zone};
      REQUIRE(grid.valid());
      const TimeSpan years{span_of_day(14'880).from, span_of_day(15'345).from};  // From September 2010 to January 2012.
      bool tiled = true;
      for (TimeSpan bucket = grid.bucket(years.from); bucket.to < years.to && tiled; bucket = grid.bucket(bucket.to)) {
        const Nanos inside = bucket.from + static_cast<Nanos>(random() % (bucket.to - bucket.from));
        tiled = grid.bucket(inside) == bucket && grid.bucket(bucket.to - 1) == bucket &&
                grid.bucket(bucket.to).from == bucket.to;
      }
      CHECK(tiled);
      CHECK(grid.bucket(all_time.from).contains(all_time.from));
      CHECK(grid.bucket(all_time.to - 1).contains(all_time.to - 1));
    }
  }
  CHECK(Grid{nanos_per_hour, 0, "Asia/Kolkata"}.bucket(0) == TimeSpan{-nanos_per_hour / 2, nanos_per_hour / 2});
  CHECK(grid_for_points(span_of_day(19'000), 1, "Asia/Kolkata").width > nanos_per_day);
  CHECK_FALSE(Grid{1, 0, "Mars/Olympus"}.valid());
}

TEST_CASE("a summary covers every value, however many there are") {
  std::vector<double> values;
  for (int count = 1; count < 20; ++count) {
    values.push_back(count);
    const Summary summary = summarise(values);
    CHECK(encode(summary) == encode(Summary{values.size(), 1, values.back(), count * (count + 1) / 2.0}));
  }
  CHECK(summarise({}).count == 0);
}

}  // namespace
}  // namespace dendro
