#include "formats/company_options.h"

#include "base/text.h"
#include "formats/text/time_text.h"
#include "formats/text/zone.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 2> company_settings{{
    {"timezone", "ZONE|OFFSET", "The default for the dates and the buckets of its queries"},
    {"retention", "DURATION|off", "Erase readings older than this, such as 90d, 18mo or 5y"},
}};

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
  if (change.timezone || change.retention) return change;
  return error(Errc::invalid, "give {}, {} or both", spell(spelling, "timezone"), spell(spelling, "retention"));
}

std::string retention_text(std::int64_t retention) {
  const bool whole_days = retention % nanos_per_day == 0;
  return fmt::format("{}{}", retention / (whole_days ? nanos_per_day : nanos_per_hour), whole_days ? 'd' : 'h');
}

}  // namespace dendro
