// The deterministic keys of sensor data, in the bucket type "sensors", with the company as the bucket:
//   {company}-{serial}-{channel}-2015-11-04                 a day's header
//   {company}-{serial}-{channel}-{interval}-2015-11-04-00   an hour of readings, when the interval is under 10 s
//   {company}-{serial}-{channel}-{interval}-2015-11-04      a day of readings, otherwise
// In names, "-" is written "~2D" and "~" is "~7E". The interval is in seconds, as a plain decimal ("5", "0.01").
// Where a function takes a company, the name of its bucket does too, and header_key() needs that: see company_of().
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "base/limits.h"
#include "ring/key.h"
#include "storage/sensor/readings.h"

namespace dendro {

struct SeriesName {
  std::string serial;
  std::string channel;
  DENDRO_FIELDS(serial, channel)
  bool operator==(const SeriesName&) const = default;
  bool operator<(const SeriesName& other) const { return fields() < other.fields(); }
};

// A company, serial, channel or unit (`what`) is 1 to limits::sensor_name_bytes of UTF-8 without control characters.
// A "serial" may have limits::serial_bytes.
Status check_sensor_name(const char* what, std::string_view name);

std::string escape_name(std::string_view name);
// Writes "{serial}-{channel}-", and returns its end. It takes no more than series_bytes_max().
inline std::size_t series_bytes_max(std::string_view serial, std::string_view channel) {
  return 3 * (serial.size() + channel.size()) + 2;
}
char* put_series(char* out, std::string_view serial, std::string_view channel);
// "{company}-{serial}-{channel}-", which begins all keys of a series and no others.
std::string series_prefix(std::string_view company, const SeriesName& series);
// "2015-11-04". Requires a day within all_time, or the one after.
std::string date_text(std::int32_t day);
// The key under which a series-day is stored and placed. Requires checked names.
Key header_key(std::string_view company, const SeriesName& series, std::int32_t day);

inline constexpr std::size_t date_bytes = std::string_view("2015-11-04").size();
// The day of such a key, if it ends in a date. And the bytes before that, which stand for its series.
std::optional<std::int32_t> day_in_key(KeyView day);
inline std::string_view series_in_key(KeyView day) { return day.bytes.substr(0, day.bytes.size() - date_bytes); }
inline std::uint64_t series_hash(KeyView day) { return hash64(series_in_key(day)); }

// "5", "0.01". Requires a length of at least zero.
std::string seconds_text(Nanos length);

// To whole seconds from 10 s up, and to three digits below.
inline Nanos rounded_interval(Nanos gap) {
  Nanos step = 1;
  while (step < nanos_per_second && step * 1000 <= gap) step *= 10;
  if (gap >= 10 * nanos_per_second) step = nanos_per_second;
  return (gap + step / 2) / step * step;
}

// The readings that one data key holds: the hour or the day around `time`.
TimeSpan data_span(Nanos interval, Nanos time);
std::string data_key_name(std::string_view company, const SeriesName& series, Nanos interval, Nanos time);

struct SensorKey {
  SeriesName series;
  std::int32_t day = 0;
  Nanos interval = 0;  // Zero for a header key.
  TimeSpan span;       // The day, or a data key's hour.
};

// Empty unless `name` is exactly what the functions above write for this company.
std::optional<SensorKey> parse_sensor_key(std::string_view company, std::string_view name);

}  // namespace dendro
