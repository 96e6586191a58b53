#include "formats/text/zone.h"

#include <algorithm>
#include <cctype>

#include "formats/text/time_text.h"

namespace dendro {
namespace {

Nanos nanos_of(cctz::time_point<cctz::seconds> instant) {
  return instant.time_since_epoch().count() * nanos_per_second;
}

// cctz opens any path that it is given. The database's names begin with a capital, which "localtime" does not.
bool could_be_zone_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/_+-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= 64 && name[0] >= 'A' && name[0] <= 'Z' && std::ranges::all_of(name, allowed);
}

std::optional<Nanos> unclamped_time(std::string_view text, Nanos now, std::optional<Zone>& zone) {
  if (text.empty()) return std::nullopt;
  if (text == "now") return now;
  if (const auto ago = text[0] == '-' ? whole_duration(text.substr(1)) : std::nullopt) return now - *ago;
  Nanos time = 0;
  if (parse_count(text.begin(), text.end(), 1'000'000, '.', time) == text.end()) return time;
  std::int32_t day = 0;
  Clock clock;
  const char* after_date = parse_date(text.begin(), text.end(), DateOrder::unknown, day);
  if (after_date == nullptr || parse_clock_after_date(after_date, text.end(), false, clock) != text.end())
    return std::nullopt;
  const Nanos local = span_of_day(day).from + clock.since_midnight;
  return zone && !clock.offset ? zone->find(local).first : local - clock.offset.value_or(0) * nanos_per_second;
}

}  // namespace

std::optional<Nanos> whole_time(std::string_view text, Nanos now, std::optional<Zone> zone) {
  const auto found = unclamped_time(text, now, zone);
  return found ? std::optional(std::clamp(*found, all_time.from, all_time.to)) : std::nullopt;
}

std::string Zone::rules_name() const { return rules_ == cctz::utc_time_zone() ? "" : rules_.name(); }

std::optional<Zone> Zone::named(std::string_view name) {
  std::int32_t offset = 0;
  if (!name.empty() && parse_offset(name.begin(), name.end(), offset) == name.end()) {
    Zone fixed(name, cctz::fixed_time_zone(cctz::seconds(offset)));
    fixed.steady_ = {INT64_MIN, INT64_MAX};
    fixed.offset_ = offset * nanos_per_second;
    return fixed;
  }
  cctz::time_zone rules;
  if (!could_be_zone_name(name) || !cctz::load_time_zone(std::string(name), &rules)) return std::nullopt;
  return Zone(name, rules);
}

Zone::Instants Zone::look_up(Nanos local) {
  const auto at = [this](Nanos time) {
    const std::int64_t seconds = floor_div(time, nanos_per_second);
    const auto found = rules_.lookup(cctz::civil_second(1970, 1, 1, 0, 0, 0) + seconds);
    return Instants{nanos_of(found.pre) + (time - seconds * nanos_per_second),
                    nanos_of(found.post) - nanos_of(found.pre)};
  };
  const TimeSpan day = span_of_day(day_of(local));
  const Instants morning = at(day.from);
  const Instants night = at(day.to - 1);
  if (morning.repeat_after != 0 || night.repeat_after != 0 || night.first - morning.first != nanos_per_day - 1) {
    return at(local);
  }
  steady_ = day;
  offset_ = day.from - morning.first;
  return {local - offset_, 0};
}

}  // namespace dendro
