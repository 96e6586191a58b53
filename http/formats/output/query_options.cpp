#include "http/formats/output/query_options.h"

#include <algorithm>

#include "http/formats/text/time_text.h"

namespace dendro {
namespace {

constexpr std::size_t series_parameter_count = 5;  // The first ones.
constexpr std::array<Parameter, 11> parameters{{
    {"serial", "SERIAL", "Only this sensor; * is a wildcard", Parameter::Kind::repeated},
    {"channel", "NAME", "Only this channel; * is a wildcard", Parameter::Kind::repeated},
    {"format", "csv|json", "The form of the output"},
    {"epoch", "s|ms|us|ns", "Print times as numbers in this unit"},
    {"r", "QUORUM", "How many replicas must agree"},
    {"from", "TIME", "RFC 3339, a date, epoch milliseconds or a time ago such as -7d"},
    {"to", "TIME", "Likewise; this instant is left out"},
    {"every", "DURATION", "One row for each 10s, 15m, 1h, 1d, 1w or 1mo that has readings"},
    {"points", "COUNT", "Choose the duration so that a series has at most this many rows"},
    {"stats", "LIST", "Some of count,min,max,mean,sum; the first four by default"},
    {"exclude_flags", "MASK", "Leave out readings that have any of these bits"},
}};

std::optional<Format> format_named(std::string_view name) {
  if (name == "csv") return Format::csv;
  return name == "json" ? std::optional(Format::json) : std::nullopt;
}

std::optional<Nanos> unclamped_time(std::string_view text, Nanos now) {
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
  return span_of_day(day).from + clock.since_midnight - clock.offset.value_or(0) * nanos_per_second;
}

std::optional<Grid> grid_named(std::string_view text) {
  Grid grid;
  const bool years = text.ends_with('y');
  if (years || text.ends_with("mo")) {
    const auto count = parse_unsigned(text.substr(0, text.size() - (years ? 1 : 2)));
    if (count && *count <= Grid::all_months) grid.months = static_cast<std::int32_t>(*count * (years ? 12 : 1));
  } else {
    grid.width = whole_duration(text).value_or(0);
  }
  return grid.valid() ? std::optional(grid) : std::nullopt;
}

std::optional<std::vector<Stat>> stats_named(std::string_view list) {
  std::vector<Stat> stats;
  for (std::size_t from = 0; from <= list.size();) {
    const std::string_view name = list.substr(from, list.find(',', from) - from);
    const auto stat = static_cast<Stat>(std::ranges::find(stat_names, name) - stat_names.begin());
    if (stat > Stat::sum || std::ranges::count(stats, stat) > 0) return std::nullopt;
    stats.push_back(stat);
    from += name.size() + 1;
  }
  return stats;
}

Result<QueryOptions> parse_shared(const Query& query, const Given& given) {
  QueryOptions options;
  options.query.filter = {query.find_all("serial"), query.find_all("channel")};
  for (const std::string& serial : options.query.filter.serials) TRY(check_sensor_name("serial", serial));
  for (const std::string& channel : options.query.filter.channels) TRY(check_sensor_name("channel", channel));
  TRY(given.read("format", options.print.format, format_named, "csv or json"));
  TRY(given.read("epoch", options.print.epoch_unit, epoch_unit_named, "s, ms, us or ns"));
  return options;
}

}  // namespace

std::span<const Parameter> query_parameters() { return parameters; }

std::span<const Parameter> series_parameters() { return std::span(parameters).first(series_parameter_count); }

Result<QueryOptions> parse_series_options(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, series_parameters(), {"pr"}));
  return parse_shared(query, given);
}

Result<QueryOptions> parse_query_options(const Query& query, Spelling spelling, Nanos now) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, parameters, {"pr"}));
  TRY_ASSIGN(QueryOptions options, parse_shared(query, given));
  SensorQuery& wanted = options.query;

  const auto time = [now](std::string_view text) {
    const auto found = unclamped_time(text, now);
    return found ? std::optional(std::clamp(*found, all_time.from, all_time.to)) : std::nullopt;
  };
  constexpr std::string_view time_forms =
      "a time in the years 1680 to 2259 such as 2024-01-15T08:00:00Z, a date, epoch milliseconds or a time ago such as "
      "-7d";
  TRY(given.read("from", wanted.span.from, time, time_forms));
  TRY(given.read("to", wanted.span.to, time, time_forms));
  if (wanted.span.from > wanted.span.to) {
    return error(Errc::invalid, "{} ({}) is after {} ({})", spell(spelling, "from"), time_text(wanted.span.from),
                 spell(spelling, "to"), time_text(wanted.span.to));
  }

  const auto positive = [](std::string_view text) {
    const auto count = parse_unsigned(text);
    return count == 0 ? std::nullopt : count;
  };
  TRY(given.read("every", wanted.grid, grid_named, "a duration such as 10s, 15m, 1h, 1d, 1w or 1mo"));
  TRY(given.read("points", wanted.points, positive, "a positive whole number"));
  TRY(given.read("exclude_flags", wanted.exclude_flags, whole_flags, "a 32-bit mask such as 6 or 0x6"));
  if (wanted.grid && wanted.points) {
    return error(Errc::invalid, "give {} or {}, not both", spell(spelling, "every"), spell(spelling, "points"));
  }
  if (wanted.grid || wanted.points) {
    options.print.stats = {Stat::count, Stat::min, Stat::max, Stat::mean};
  } else if (query.find("stats")) {
    return error(Errc::invalid, "{} needs {} or {}", spell(spelling, "stats"), spell(spelling, "every"),
                 spell(spelling, "points"));
  }
  TRY(given.read("stats", options.print.stats, stats_named,
                 "a list of count, min, max, mean and sum, each at most once"));
  return options;
}

}  // namespace dendro
