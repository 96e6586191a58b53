#include "storage/sensor/series_key.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <vector>

#include "base/limits.h"
#include "base/text.h"

namespace dendro {
namespace {

namespace chrono = std::chrono;

constexpr Nanos hourly_below = 10 * nanos_per_second;

constexpr std::size_t escape_bytes = 3;

char* put_escaped(char* out, std::string_view name) {
  constexpr std::size_t long_name = 8;  // Two searches and a copy then take less than the loop.
  if (name.size() >= long_name && name.find('-') == std::string_view::npos &&
      name.find('~') == std::string_view::npos) {
    return std::copy(name.begin(), name.end(), out);
  }
  for (const char letter : name) {
    if (letter == '-' || letter == '~') {
      out = std::copy_n(letter == '-' ? "~2D" : "~7E", escape_bytes, out);
    } else {
      *out++ = letter;
    }
  }
  return out;
}

// Lenient, as are the next three: parse_sensor_key writes the key again and compares.
std::string unescape_name(std::string_view text) {
  std::string name;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '~' ? 3 : 1) {
    name += text.substr(i, 3) == "~2D" ? '-' : text[i];
  }
  return name;
}

Nanos parse_seconds(std::string_view text) {
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string fraction(text.substr(std::min(point + 1, text.size())));
  fraction.resize(9, '0');
  return leading_number<Nanos>(std::string(text.substr(0, point)) + fraction);
}

std::optional<std::int32_t> day_of_fields(std::string_view year, std::string_view month, std::string_view day) {
  const chrono::year_month_day date{chrono::year{leading_number<std::int16_t>(year)},
                                    chrono::month{leading_number<std::uint8_t>(month)},
                                    chrono::day{leading_number<std::uint8_t>(day)}};
  if (!date.ok()) return std::nullopt;
  const auto number = static_cast<std::int32_t>(chrono::sys_days{date}.time_since_epoch().count());
  return number >= day_of(all_time.from) && number < day_of(all_time.to) ? std::optional(number) : std::nullopt;
}

std::vector<std::string_view> split_at_dashes(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t dash = text.find('-'); dash != std::string_view::npos; dash = text.find('-')) {
    parts.push_back(text.substr(0, dash));
    text.remove_prefix(dash + 1);
  }
  parts.push_back(text);
  return parts;
}

// The code of the first control character, if there is one. Requires UTF-8, in which U+0080 to U+009F are the byte 0xc2
// and then the code itself.
std::optional<unsigned> first_control_character(std::string_view text) {
  unsigned previous = 0;
  for (const char letter : text) {
    const unsigned byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f || (previous == 0xc2 && byte < 0xa0)) return byte;
    previous = byte;
  }
  return std::nullopt;
}

}  // namespace

Status check_sensor_name(const char* what, std::string_view name) {
  if (name.empty()) return error(Errc::invalid, "the {} is empty", what);
  const std::size_t limit = std::string_view(what) == "serial" ? limits::serial_bytes : limits::sensor_name_bytes;
  if (name.size() > limit)
    return error(Errc::invalid, "the {} has {} bytes, and the limit is {}", what, name.size(), limit);
  const std::string_view valid = name.substr(0, find_invalid_utf8(name));
  if (const auto control = first_control_character(valid)) {
    return error(Errc::invalid, "the {} holds the control character U+{:04X}", what, *control);
  }
  if (valid.size() < name.size()) return error(Errc::invalid, "the {} is not UTF-8", what).because(Cause::not_utf8);
  return ok;
}

std::string escape_name(std::string_view name) {
  std::string escaped(escape_bytes * name.size(), '\0');
  escaped.resize(put_escaped(escaped.data(), name) - escaped.data());
  return escaped;
}

char* put_series(char* out, std::string_view serial, std::string_view channel) {
  for (const std::string_view name : {serial, channel}) {
    out = put_escaped(out, name);
    *out++ = '-';
  }
  return out;
}

std::string series_prefix(std::string_view company, const SeriesName& series) {
  company = company_of(company);
  std::string prefix(escape_bytes * (company.size() + series.serial.size() + series.channel.size() + 1), '\0');
  char* const dash = put_escaped(prefix.data(), company);
  *dash = '-';
  prefix.resize(put_series(dash + 1, series.serial, series.channel) - prefix.data());
  return prefix;
}

std::string date_text(std::int32_t day) {
  const chrono::year_month_day date{chrono::sys_days{chrono::days{day}}};
  std::string text = "0000-00-00";
  const auto put = [&](std::size_t last, unsigned number) {
    for (; number > 0; number /= 10) text[last--] = static_cast<char>('0' + number % 10);
  };
  put(3, static_cast<unsigned>(static_cast<int>(date.year())));
  put(6, static_cast<unsigned>(date.month()));
  put(9, static_cast<unsigned>(date.day()));
  return text;
}

Key header_key(std::string_view company, const SeriesName& series, std::int32_t day) {
  return *Key::make(sensors_type, company, series_prefix(company, series) + date_text(day));
}

std::optional<std::int32_t> day_in_key(KeyView day) {
  if (day.bytes.size() < day.prefix().size() + date_bytes) return std::nullopt;
  const std::string_view date = day.bytes.substr(day.bytes.size() - date_bytes);
  return day_of_fields(date.substr(0, 4), date.substr(5, 2), date.substr(8));
}

std::string seconds_text(Nanos length) {
  std::string text = fmt::format("{}.{:09}", length / nanos_per_second, length % nanos_per_second);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

TimeSpan data_span(Nanos interval, Nanos time) {
  const Nanos width = interval < hourly_below ? nanos_per_hour : nanos_per_day;
  const Nanos from = floor_div(time, width) * width;
  return {from, from + width};
}

std::string data_key_name(std::string_view company, const SeriesName& series, Nanos interval, Nanos time) {
  const std::int32_t day = day_of(time);
  std::string name = series_prefix(company, series) + seconds_text(interval) + '-' + date_text(day);
  if (interval < hourly_below) name += fmt::format("-{:02}", (time - span_of_day(day).from) / nanos_per_hour);
  return name;
}

std::optional<SensorKey> parse_sensor_key(std::string_view company, std::string_view name) {
  const std::vector<std::string_view> parts = split_at_dashes(name);
  if (parts.size() < 6 || parts.size() > 8) return std::nullopt;
  SensorKey key;
  key.series = {unescape_name(parts[1]), unescape_name(parts[2])};
  if (!check_sensor_name("company", company_of(company)) || !check_sensor_name("serial", key.series.serial) ||
      !check_sensor_name("channel", key.series.channel)) {
    return std::nullopt;
  }

  const bool is_header = parts.size() == 6;
  const std::size_t date_at = is_header ? 3 : 4;
  const auto day = day_of_fields(parts[date_at], parts[date_at + 1], parts[date_at + 2]);
  if (!day) return std::nullopt;
  key.day = *day;
  key.span = span_of_day(key.day);
  if (is_header)
    return name == series_prefix(company, key.series) + date_text(key.day) ? key : std::optional<SensorKey>();

  key.interval = parse_seconds(parts[3]);
  const Nanos hour = parts.size() == 8 ? leading_number<std::uint8_t>(parts[7]) : 0;
  if (key.interval <= 0 || hour > 23) return std::nullopt;
  key.span = data_span(key.interval, key.span.from + hour * nanos_per_hour);
  if (name != data_key_name(company, key.series, key.interval, key.span.from)) return std::nullopt;
  return key;
}

}  // namespace dendro
