// Dates and times as people write them. The parsers read as those of number_text.h do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/text/number_text.h"
#include "storage/sensor/readings.h"

namespace dendro {

// For dates that do not begin with a four-digit year, nor name their month.
enum class DateOrder : std::uint8_t { unknown, dmy, mdy, ymd };

// A time of day on some clock.
struct Clock {
  Nanos since_midnight = 0;
  std::optional<std::int32_t> offset;  // Seconds east of UTC, if written.
};

// "2015-11-04", "4.11.2015", "11/4/15", "4-Nov-2015" or "Nov 4, 2015", as days since 1970 that lie within all_time.
const char* parse_date(const char* next, const char* end, DateOrder order, std::int32_t& day);
// A date in the years 1950 to 2049 and perhaps a time, without marks: "20151104", "201511040800", "20151104T080000Z".
const char* parse_compact_date(const char* next, const char* end, std::int32_t& day, Clock& clock);
// A time of day without colons: "0800", "080000" or "08.00.00". Also "800" or "8" for 8:00 and 0:08, if `unpadded`.
const char* parse_compact_clock(const char* next, const char* end, bool unpadded, Clock& clock);
// Empty unless that date exists within all_time. A year below 100 is one from 1969 to 2068.
std::optional<std::int32_t> day_of_date(unsigned year, unsigned month, unsigned day);
// "8:00", "08:00:00.123456789" or "8:00:00 PM", then perhaps an offset.
const char* parse_clock(const char* next, const char* end, bool comma_is_decimal, Clock& clock);
// The clock that follows a date, after a "T" or spaces. If none does, stops at `next` and leaves `clock` as it is.
const char* parse_clock_after_date(const char* next, const char* end, bool comma_is_decimal, Clock& clock);
// "Z", "UTC", "+01:00", "-0800", "+02", "+00:53:28" or "GMT-8".
const char* parse_offset(const char* next, const char* end, std::int32_t& offset);

// The digits after a decimal mark, as a part of `unit`. Null if they are finer than a nanosecond.
const char* parse_fraction(const char* next, const char* end, Nanos unit, Nanos& fraction);

// A count of `unit` with perhaps a sign and a fraction, exactly. Null if that overflows.
[[gnu::always_inline]] inline const char* parse_count(const char* next, const char* end, Nanos unit, char decimal_mark,
                                                      Nanos& length) {
  const bool negative = next != end && *next == '-';
  const char* const first = next + (negative ? 1 : 0);
  std::uint64_t whole = 0;
  next = take_many_digits(first, end, whole);
  if (next == first || next - first > 19 || __builtin_mul_overflow(whole, unit, &length)) return nullptr;
  if (next != end && *next == decimal_mark) {
    Nanos fraction = 0;
    next = parse_fraction(next + 1, end, unit, fraction);
    if (__builtin_add_overflow(length, fraction, &length)) return nullptr;
  }
  if (negative) length = -length;
  return next;
}

struct TimeUnit {
  std::string_view name;
  Nanos length;
};
inline constexpr std::array<TimeUnit, 4> epoch_units{
    {{"s", nanos_per_second}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}}};
// The length of one of those.
std::optional<Nanos> epoch_unit_named(std::string_view name);

// A positive "500ms", "10s", "15m", "1.5h", "7d" or "1w".
std::optional<Nanos> whole_duration(std::string_view text);
// A positive number of seconds, at most a year.
std::optional<Nanos> whole_interval(std::string_view text, char decimal_mark = '.');

// Prints times as RFC 3339 in UTC, or as a count of some unit since 1970. Neither loses a nanosecond.
class TimePrinter {
 public:
  static constexpr std::size_t room = 32;
  // A unit of zero asks for RFC 3339.
  explicit TimePrinter(Nanos epoch_unit = 0) : epoch_unit_(epoch_unit) {}
  // May write anywhere in the `room` bytes at `out`. Returns the end of the text.
  char* print(char* out, Nanos time);

 private:
  void enter_minute(Nanos time);
  char* print_epoch(char* out, Nanos time);

  Nanos epoch_unit_;
  // What the last time began with: the text of minute_, or the digits of millions_.
  std::array<char, 16> lead_{};
  std::size_t lead_size_ = 0;
  TimeSpan minute_;
  std::uint64_t millions_ = 0;
};

std::string time_text(Nanos time);

}  // namespace dendro
