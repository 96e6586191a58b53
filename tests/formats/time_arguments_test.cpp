#include "formats/time_arguments.h"

#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

doctest::String time_meant_by(std::string_view text, std::string_view zone = "UTC") {
  const Result<Nanos> time = parse_time("--from", text, test_now, Zone::named(zone));
  return (time ? time_text(*time) : time.error().message).c_str();
}

TEST_CASE("a time argument takes what files may use") {
  for (const char* text : {"2024-01-16", "20240116", "202401160000", "20240116T000000Z", "16.1.2024", "1/16/2024",
                           "1/16/24", "16-Jan-2024", "Jan 16, 2024", "2024-01-16 12:00 AM", "2024-01-16T01:00+01:00",
                           "1705363200", "1705363200000", "1705363200000000", "1705363200000000000"}) {
    INFO(std::string(text));
    CHECK(time_meant_by(text) == "2024-01-16T00:00:00Z");
  }
  CHECK(time_meant_by("1705363200.25") == "2024-01-16T00:00:00.250Z");
  CHECK(time_meant_by("05/05/2024") == "2024-05-05T00:00:00Z");
  CHECK(time_meant_by("0") == "1970-01-01T00:00:00Z");
  CHECK(time_meant_by("now") == time_text(test_now).c_str());
  CHECK(time_meant_by("-7d") == time_text(test_now - 7 * nanos_per_day).c_str());
}

TEST_CASE("months and years ago go by the calendar") {
  const Nanos now = *parse_time("", "2024-03-31T08:00Z", 0, {});
  CHECK(time_text(*parse_time("", "-1mo", now, {})) == "2024-02-29T08:00:00Z");
  CHECK(time_text(*parse_time("", "-2y", now, {})) == "2022-03-31T08:00:00Z");
  CHECK_FALSE(parse_time("", "-1000y", now, {}));
}

TEST_CASE("only a date without an offset is in the zone") {
  for (const char* text : {"2024-01-16", "20240116", "16.1.2024 0:00"}) {
    CHECK(time_meant_by(text, "Europe/Berlin") == "2024-01-15T23:00:00Z");
    CHECK(span_needs_zone(Query("to=" + url_encode(text))));
  }
  for (const char* text : {"2024-01-16T00:00Z", "20240116T0000Z", "1705363200"}) {
    CHECK(time_meant_by(text, "Europe/Berlin") == "2024-01-16T00:00:00Z");
    CHECK_FALSE(span_needs_zone(Query("to=" + url_encode(text))));
  }
}

TEST_CASE("a time that could mean two things, or 1970 by mistake, is refused with what to write") {
  CHECK(time_meant_by("01/02/03") == Contains("may be 2003-02-01 or 2003-01-02"));
  CHECK(time_meant_by("1.2.2024") == Contains("may be 2024-02-01 or 2024-01-02"));
  CHECK(time_meant_by("2024011608") == Contains("write 2024-01-16T08:00 or 2034-"));
  for (const char* text : {"2024", "202401", "240116", "20241301", "86400000", "-1705363200", "17053632000", "1e9", "",
                           "2024-02-30", "yesterday", "1600-01-01"}) {
    INFO(std::string(text));
    CHECK(time_meant_by(text) == Contains("--from is"));
    CHECK(time_meant_by(text) == Contains("2024-01-15T08:00:00Z"));
  }
}

TEST_CASE("an ingest reads its span in the company's zone, and replaces none that the rows' zone puts in doubt") {
  const auto span_of = [](const std::string& more) -> doctest::String {
    const auto options = parse_read_options(Query("from=2024-01-16&to=20240117" + more), Spelling::flag, test_now,
                                            {.timezone = "Europe/Berlin"});
    return (options ? time_text(options->span.from) + " " + time_text(options->span.to) : options.error().message)
        .c_str();
  };
  for (const char* more : {"", "&replace=true", "&timezone=UTC", "&replace=true&timezone=%2B01:00"})
    CHECK(span_of(more) == "2024-01-15T23:00:00Z 2024-01-16T23:00:00Z");
  CHECK(span_of("&replace=true&timezone=UTC") ==
        Contains("write 2024-01-15T23:00:00Z for the former, or 2024-01-16T00:00:00Z"));
}

}  // namespace
}  // namespace dendro
