#include "formats/company_options.h"

#include "base/text.h"
#include "formats/text/time_text.h"
#include "formats/text/zone.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 4> company_settings{{
    {"timezone", "ZONE|OFFSET", "The default for the dates and the buckets of its queries"},
    {"retention", "DURATION|off", "Erase readings older than this, such as 90d, 18mo or 5y"},
    {"serial_tag", "TAG|off",
     "In line protocol, this tag's value is the serial, and the other tags describe the series"},
    {"channel_tag", "TAG|off",
     "With a serial tag: one that tells series apart, whose value goes before each field's name",
     Parameter::Kind::repeated},
}};

constexpr std::size_t channel_tags_max = 16;

// None for "off".
Result<std::vector<std::string>> tags_named(std::vector<std::string> tags, const std::string& setting) {
  if (tags == std::vector<std::string>{"off"}) return std::vector<std::string>();
  if (tags.size() > channel_tags_max)
    return error(Errc::invalid, "{} takes at most {} tags", setting, channel_tags_max);
  for (const std::string& tag : tags) {
    if (const Status checked = check_sensor_name("tag", tag); !checked)
      return error(Errc::invalid, "{}: {}", setting, checked.error().message);
    if (tag == "off" || std::ranges::count(tags, tag) > 1)
      return error(Errc::invalid, "{} takes each tag once, or only off", setting);
  }
  return tags;
}

// Months and years count at their longest. Less than a day is refused, so "6m" cannot be taken for six minutes.
std::optional<Nanos> retention_named(std::string_view text) {
  if (text == "off" || text == "0") return 0;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view unit = text.substr(digits.size());
  const Nanos days = unit == "d" ? 1 : unit == "w" ? 7 : unit == "mo" ? 31 : unit == "y" ? 366 : 0;
  const auto count = parse_unsigned(digits);
  if (days == 0 || !count || *count == 0 || *count > static_cast<std::uint64_t>(day_of(all_time.to) / days)) {
    const auto hours = unit == "h" ? whole_duration(text) : std::nullopt;
    return hours >= nanos_per_day && hours < all_time.to ? hours : std::nullopt;
  }
  return static_cast<Nanos>(*count) * days * nanos_per_day;
}

}  // namespace

std::span<const Parameter> company_parameters() { return company_settings; }

Result<CompanyChange> parse_company_change(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, company_settings, {}));
  CompanyChange change;
  const auto zone = [](std::string_view name) {
    return Zone::named(name) ? std::optional<std::string>(name == "UTC" ? "" : name) : std::nullopt;
  };
  TRY(given.read("timezone", change.timezone, zone, zone_forms));
  TRY(given.read("retention", change.retention, retention_named,
                 "off, or at least a day, such as 90d, 8w, 18mo or 5y"));
  if (query.find("serial_tag")) {
    TRY_ASSIGN(const auto tags, tags_named(query.find_all("serial_tag"), spell(spelling, "serial_tag")));
    change.serial_tag = tags.empty() ? "" : tags.front();
  }
  if (query.find("channel_tag")) {
    TRY_ASSIGN(change.channel_tags, tags_named(query.find_all("channel_tag"), spell(spelling, "channel_tag")));
  }
  if (change.timezone || change.retention || change.serial_tag || change.channel_tags) return change;
  return error(Errc::invalid, "give {}, {}, {} or {}", spell(spelling, "timezone"), spell(spelling, "retention"),
               spell(spelling, "serial_tag"), spell(spelling, "channel_tag"));
}

std::string retention_text(std::int64_t retention) {
  const bool whole_days = retention % nanos_per_day == 0;
  return fmt::format("{}{}", retention / (whole_days ? nanos_per_day : nanos_per_hour), whole_days ? 'd' : 'h');
}

}  // namespace dendro
