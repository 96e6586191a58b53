#include "formats/output/query_options.h"

#include <algorithm>

#include "base/text.h"
#include "formats/text/time_text.h"
#include "formats/text/zone.h"
#include "formats/time_arguments.h"

namespace dendro {
namespace {

constexpr std::size_t series_parameter_count = 6;  // The first ones.
constexpr std::array<Parameter, 14> querying_parameters{{
    {"serial", "SERIAL", "Only this sensor; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"channel", "NAME", "Only this channel; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"tag", "KEY=VALUE", "Only the series that have this tag", Parameter::Kind::repeated},
    {"format", "csv|json|msgpack", "The form of the output"},
    {"epoch", "s|ms|us|ns", "Print times as numbers in this unit"},
    {"r", "QUORUM", "How many replicas must agree"},
    {"include_invalid", "", "Also give the readings that are marked invalid", Parameter::Kind::boolean},
    {"from", "TIME", "RFC 3339, a date, a count since 1970, now or a time ago such as -7d"},
    {"to", "TIME", "Likewise; this instant is left out"},
    {"every", "DURATION", "One row for each 10s, 15m, 1h, 1d, 1w or 1mo that has readings"},
    {"points", "COUNT", "Choose the duration so that a series has at most this many rows"},
    {"stats", "LIST", "Some of count,min,max,mean,sum,first,last,min_time,max_time,rms,leq; the first four by default"},
    {"timezone", "ZONE|OFFSET", "For the buckets' edges and for dates; the company's by default, else UTC"},
    {"exclude_flags", "MASK", "Leave out readings that have any of these bits"},
}};

constexpr std::array<Parameter, 5> parameters_of_selection{{
    {"serial", "SERIAL", "The sensor; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"channel", "NAME", "Only this channel; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"from", "TIME", "RFC 3339, a date, a count since 1970, now or a time ago such as -7d"},
    {"to", "TIME", "Likewise; this instant is left out"},
    {"timezone", "ZONE|OFFSET", "For dates; the company's by default, else UTC"},
}};

std::optional<Format> format_named(std::string_view name) {
  if (name == "csv") return Format::csv;
  if (name == "msgpack") return Format::msgpack;
  return name == "json" ? std::optional(Format::json) : std::nullopt;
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
    if (stat > Stat::leq || std::ranges::count(stats, stat) > 0) return std::nullopt;
    stats.push_back(stat);
    from += name.size() + 1;
  }
  return stats;
}

Result<QueryOptions> parse_shared(const Query& query, const Given& given) {
  QueryOptions options;
  options.query.filter = {query.find_all("serial"), query.find_all("channel")};
  for (const std::string& serial : options.query.filter.serials) TRY(check_name_pattern("serial", serial));
  for (const std::string& channel : options.query.filter.channels) TRY(check_name_pattern("channel", channel));
  for (const std::string& tag : query.find_all("tag")) {
    const std::size_t equals = tag.find('=');
    if (equals == 0 || equals >= tag.size() - 1) return given.refuse("tag", tag, "KEY=VALUE, such as site=north");
    options.query.tags[tag.substr(0, equals)].insert(tag.substr(equals + 1));
  }
  TRY_ASSIGN(const auto include_invalid, query.boolean("include_invalid"));
  options.query.include_invalid = include_invalid == true;
  TRY(given.read("format", options.print.format, format_named, "csv, json or msgpack"));
  TRY(given.read("epoch", options.print.epoch_unit, epoch_unit_named, "s, ms, us or ns"));
  return options;
}

// Returns the zone, as a Grid names it.
Result<std::string> parse_span(const Query& query, const Given& given, Spelling spelling, Nanos now,
                               std::string_view company_zone, TimeSpan& span) {
  std::optional<Zone> zone;
  TRY(given.read("timezone", zone, Zone::named, zone_forms));
  if (!zone) {
    TRY_ASSIGN(zone, zone_of_company(company_zone));
  }
  TRY_ASSIGN(span, span_argument(query, spelling, now, zone));
  return zone ? zone->rules_name() : std::string();
}

}  // namespace

std::span<const Parameter> query_parameters() { return querying_parameters; }

std::span<const Parameter> series_parameters() { return std::span(querying_parameters).first(series_parameter_count); }

std::span<const Parameter> latest_parameters() {
  static const std::vector<Parameter> parameters = [] {
    std::vector<Parameter> all(querying_parameters.begin(), querying_parameters.begin() + series_parameter_count + 1);
    all.push_back({"older_than", "DURATION", "Only the series that have had no reading for so long, such as 2h"});
    return all;
  }();
  return parameters;
}

Result<QueryOptions> parse_latest_options(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, latest_parameters(), {"pr"}));
  TRY_ASSIGN(QueryOptions options, parse_shared(query, given));
  const auto length = [](std::string_view text) {
    const auto duration = whole_duration(text);
    return duration > 0 && duration <= all_time.to / 2 ? duration : std::nullopt;
  };
  TRY(given.read("older_than", options.query.silent_for, length, "a duration such as 30m, 2h or 7d"));
  return options;
}

Result<QueryOptions> parse_series_options(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, series_parameters(), {"pr"}));
  return parse_shared(query, given);
}

std::span<const Parameter> selection_parameters() { return parameters_of_selection; }

Result<QueryOptions> parse_selection_options(const Query& query, Spelling spelling, Nanos now,
                                             std::string_view company_zone) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, parameters_of_selection, {"r", "pr", "w", "dw", "pw"}));
  TRY_ASSIGN(QueryOptions options, parse_shared(query, given));
  TRY(parse_span(query, given, spelling, now, company_zone, options.query.span));
  return options;
}

Result<QueryOptions> parse_erase_options(const Query& query, Spelling spelling, Nanos now,
                                         std::string_view company_zone) {
  TRY_ASSIGN(QueryOptions options, parse_selection_options(query, spelling, now, company_zone));
  for (const std::string_view name : {"serial", "from", "to"}) {
    if (!query.find(name)) {
      return error(Errc::invalid, "{} is required: an erase names its series and its span", spell(spelling, name));
    }
  }
  return options;
}

Result<QueryOptions> parse_query_options(const Query& query, Spelling spelling, Nanos now,
                                         std::string_view company_zone) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, querying_parameters, {"pr"}));
  TRY_ASSIGN(QueryOptions options, parse_shared(query, given));
  SensorQuery& wanted = options.query;

  TRY_ASSIGN(wanted.points_zone, parse_span(query, given, spelling, now, company_zone, wanted.span));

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
  TRY(given.read(
      "stats", options.print.stats, stats_named,
      "a list of count, min, max, mean, sum, first, last, min_time, max_time, rms and leq, each at most once"));
  if (wanted.grid) wanted.grid->zone = wanted.points_zone;
  for (const Stat stat : options.print.stats) {
    if (stat < Stat::first) continue;
    wanted.detail = std::max(wanted.detail, stat == Stat::leq ? DetailLevel::with_energy : DetailLevel::plain);
  }
  return options;
}

}  // namespace dendro
