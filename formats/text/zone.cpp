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

}  // namespace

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
