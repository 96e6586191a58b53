#include "formats/time_arguments.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

// More than one if the order of day, month and year is open, and matters.
std::vector<WrittenTime> dates_meant_by(std::string_view text) {
  if (text.empty()) return {};
  if (WrittenTime compact; parse_compact_date(text.begin(), text.end(), compact.day, compact.clock) == text.end())
    return {compact};
  if (const auto plain = whole_date(text, DateOrder::unknown)) return {*plain};
  std::vector<WrittenTime> dates;
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
    const auto date = whole_date(text, order);
    if (date && std::ranges::count(dates, date->day, &WrittenTime::day) == 0) dates.push_back(*date);
  }
  return dates;
}

// Zero is the same instant in every unit.
std::optional<Nanos> epoch_meant_by(std::string_view text) {
  if (text == "0") return 0;
  const auto unit = plausible_epoch_unit(text);
  const char mark = text.find(',') == std::string_view::npos ? '.' : ',';
  Nanos time = 0;
  if (!unit || parse_count(text.begin(), text.end(), unit->length, mark, time) != text.end()) return std::nullopt;
  return time;
}

Nanos instant_of(const WrittenTime& date, std::optional<Zone> zone) {
  const Nanos local = span_of_day(date.day).from + date.clock.since_midnight;
  if (zone && !date.clock.offset) return zone->find(local).first;
  return local - date.clock.offset.value_or(0) * nanos_per_second;
}

// "1mo" or "2y" before `now`, by the calendar in UTC. A day that the month lacks is its last.
std::optional<Nanos> months_ago(std::string_view text, Nanos now) {
  using namespace std::chrono;
  constexpr std::uint64_t count_max = 200;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view unit = text.substr(digits.size());
  const std::uint64_t count = parse_unsigned(digits).value_or(0);
  if (count == 0 || count > count_max || (unit != "mo" && unit != "y")) return std::nullopt;
  const sys_days today{days(day_of(now))};
  year_month_day date = year_month_day(today) - months(static_cast<int>(count) * (unit == "y" ? 12 : 1));
  if (!date.ok()) date = date.year() / date.month() / last;
  return now - nanoseconds(today - sys_days(date)).count();
}

// The message goes on from the setting's name and text.
Result<Nanos> unbounded_time(std::string_view text, Nanos now, const std::optional<Zone>& zone) {
  if (text == "now") return now;
  if (const auto ago = text.starts_with('-') ? whole_duration(text.substr(1)) : std::nullopt) return now - *ago;
  if (const auto time = text.starts_with('-') ? months_ago(text.substr(1), now) : std::nullopt) return *time;
  const std::vector<WrittenTime> dates = dates_meant_by(text);
  const std::optional<Nanos> epoch = epoch_meant_by(text);
  if (dates.size() > 1) {
    return error(Errc::invalid, "which may be {} or {}: write the date in that form, from the year on",
                 date_text(dates[0].day), date_text(dates[1].day));
  }
  if (epoch && !dates.empty()) {
    return error(Errc::invalid, "which may be a date and an hour, or seconds since 1970: write {}T{:02}:00 or {}",
                 date_text(dates[0].day), dates[0].clock.since_midnight / nanos_per_hour, time_text(*epoch));
  }
  if (epoch) return *epoch;
  if (!dates.empty()) return instant_of(dates[0], zone);
  if (is_number(text)) {
    return error(Errc::invalid,
                 "which is no date such as 20240115, nor a time from 1980 to 2099 in s, ms, us or ns since 1970: "
                 "write it as in 2024-01-15T08:00:00Z");
  }
  return error(Errc::invalid,
               "which is no time in the years 1680 to 2259: write one such as 2024-01-15T08:00:00Z, a date, a count "
               "since 1970, now or a time ago such as -7d");
}

}  // namespace

Result<Nanos> parse_time(std::string_view what, std::string_view text, Nanos now, const std::optional<Zone>& zone) {
  const Result<Nanos> time = unbounded_time(text, now, zone);
  if (!time) return error(Errc::invalid, "{} is {}, {}", what, in_quotes(text), time.error().message);
  return std::clamp(*time, all_time.from, all_time.to);
}

Result<std::optional<Nanos>> time_argument(const Query& query, Spelling spelling, std::string_view name, Nanos now,
                                           const std::optional<Zone>& zone) {
  const auto text = query.find(name);
  if (!text) return std::optional<Nanos>();
  const Result<Nanos> time = parse_time(spell(spelling, name), *text, now, zone);
  if (!time) return Error{Errc::invalid, time.error().message + std::string(lost_plus_hint(spelling, *text))};
  return std::optional(*time);
}

Result<TimeSpan> span_argument(const Query& query, Spelling spelling, Nanos now, const std::optional<Zone>& zone,
                               TimeSpan open) {
  TRY_ASSIGN(const auto from, time_argument(query, spelling, "from", now, zone));
  TRY_ASSIGN(const auto to, time_argument(query, spelling, "to", now, zone));
  const TimeSpan span{from.value_or(open.from), to.value_or(open.to)};
  if (span.from <= span.to) return span;
  return error(Errc::invalid, "{} ({}) is after {} ({})", spell(spelling, "from"), time_text(span.from),
               spell(spelling, "to"), time_text(span.to));
}

bool is_local_time(const Query& query, std::string_view name) {
  const std::vector<WrittenTime> dates = dates_meant_by(query.find(name).value_or(""));
  return dates.size() == 1 && !dates[0].clock.offset;
}

bool span_needs_zone(const Query& query) { return is_local_time(query, "from") || is_local_time(query, "to"); }

Status check_same_instant(const Query& query, Spelling spelling, std::string_view name, const std::optional<Zone>& zone,
                          const std::optional<Zone>& of_rows) {
  const std::string_view text = query.find(name).value_or("");
  const std::vector<WrittenTime> dates = dates_meant_by(text);
  if (!of_rows || dates.size() != 1) return ok;
  const Nanos usual = instant_of(dates[0], zone);
  const Nanos as_rows = instant_of(dates[0], of_rows);
  if (usual == as_rows) return ok;
  return error(Errc::invalid,
               "{} is {}, which other commands read in {}, while {} gives {} for the rows: write {} for the former, or "
               "{} for the latter",
               spell(spelling, name), in_quotes(text), zone ? zone->name() : "UTC", spell(spelling, "timezone"),
               of_rows->name(), time_text(usual), time_text(as_rows));
}

Result<std::optional<Zone>> zone_of_company(std::string_view setting) {
  if (setting.empty()) return std::optional<Zone>();
  std::optional<Zone> zone = Zone::named(setting);
  if (!zone) return error(Errc::invalid, "this machine lacks the company's time zone, {}", in_quotes(setting));
  return zone;
}

}  // namespace dendro
