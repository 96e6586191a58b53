#include "formats/input/read_options.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/input/bytes/decoder.h"
#include "formats/time_arguments.h"
#include "storage/sensor/name_pattern.h"

namespace dendro {
namespace {

constexpr auto reading_parameters = std::to_array<Parameter>({
    {"profile", "NAME", "Take the answers of this profile, or none; chosen by the file's name or header by default"},
    {"serial_from_path", "PATTERN", "Where the serial is in a file's path, as in {serial}_*.csv or {serial}/*"},
    {"serial", "SERIAL", "The sensor's serial, for a file without a serial column"},
    {"channel", "NAME", "The channel's name, for a file with one column of values"},
    {"unit", "UNIT", "The values' unit, for a file without a unit column"},
    {"interval", "SECONDS", "The time between readings; derived from them by default"},
    {"timezone", "ZONE|OFFSET", "The zone of the rows' times that state none, such as UTC, Europe/Berlin or +01:00"},
    {"date_order", "dmy|mdy|ymd", "The order in dates such as 01/02/03, if no row settles it"},
    {"time_unit", "UNIT", "Of times that are numbers: s, ms, us, ns, min, h, d or excel; inferred by default"},
    {"start", "TIME", "What relative times count from; with --interval, the first row's time if the rows have none"},
    {"decimal_mark", "point|comma", "The mark in numbers such as 1,250, if no row settles it"},
    {"missing", "TEXT", "Text or a number that stands for no reading", Parameter::Kind::repeated},
    {"real", "NUMBER|all", "A number such as -999 that is a reading, and no marker", Parameter::Kind::repeated},
    {"sheet", "NAME", "The sheet of a workbook, by name or number; * is a wildcard", Parameter::Kind::repeated},
    {"database", "NAME[/POLICY]", "The one to read, of an export from InfluxDB that has several"},
    {"encoding", "NAME", "The text's encoding, such as latin1 or utf-16; UTF-8 by default"},
    {"allow_future", "", "Accept times more than a day ahead of the clock", Parameter::Kind::boolean},
    {"separator", "CHARACTER", "What lies between cells, or tab or space; found by default"},
    {"header_line", "NUMBER", "The line that names the columns, or 0 for none; found by default"},
    {"time_column", "COLUMN", "By name or number. Several: date and time, or year to second",
     Parameter::Kind::repeated},
    {"serial_column", "COLUMN", "The column, JSON key or line protocol tag that holds the serial"},
    {"channel_column", "COLUMN", "Likewise for the channel's name"},
    {"value_column", "COLUMN", "Likewise for the value"},
    {"flags_column", "COLUMN", "Likewise for the flags"},
    {"unit_column", "COLUMN", "Likewise for the unit"},
    {"tag_column", "COLUMN", "One that tells series apart: its text goes before the channel's name",
     Parameter::Kind::repeated},
    {"pick", "NAME", "Store only this channel; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"skip", "NAME", "Leave this channel or column out; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"rename", "OLD=NEW", "Store a channel under another name", Parameter::Kind::repeated},
    {"shift", "DURATION", "Add this to every time, such as 90s or -1h"},
    {"from", "TIME", "Leave out readings before this time, once shifted; a date is in the company's zone"},
    {"to", "TIME", "Leave out readings from this time on"},
    {"growing", "", "Leave a last line without a line end for next time", Parameter::Kind::boolean},
    {"replace", "", "Replace readings at the same instants; with --from and --to, all of that span",
     Parameter::Kind::boolean},
    {"dry_run", "", "Show how the input is understood, and store nothing", Parameter::Kind::boolean},
});

std::optional<char> separator_named(std::string_view name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name == "space") return ' ';
  return name.size() == 1 && std::string_view(",;\t |:~^!@$&*").find(name[0]) != std::string_view::npos
             ? std::optional(name[0])
             : std::nullopt;
}

std::optional<Nanos> signed_duration(std::string_view text) {
  const auto length = whole_duration(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0));
  if (!length || *length >= all_time.to / 2) return std::nullopt;
  return text.starts_with('-') ? -*length : *length;
}

std::optional<DateOrder> date_order_named(std::string_view name) {
  if (name == "dmy") return DateOrder::dmy;
  if (name == "mdy") return DateOrder::mdy;
  return name == "ymd" ? std::optional(DateOrder::ymd) : std::nullopt;
}

std::optional<char> decimal_mark_named(std::string_view name) {
  if (name == "point") return '.';
  return name == "comma" ? std::optional(',') : std::nullopt;
}

std::optional<Nanos> count_unit_named(std::string_view name) {
  if (name == "d" || name == "excel") return nanos_per_day;
  if (name == "h") return nanos_per_hour;
  return name == "min" ? nanos_per_hour / 60 : epoch_unit_named(name);
}

Status read_markers(const Query& query, const Given& given, ReadOptions& options) {
  const auto number_in = [](std::string_view text) {
    return whole_value(text, text.find(',') == std::string::npos ? '.' : ',');
  };
  options.missing_texts = query.find_all("missing");
  for (const std::string& text : options.missing_texts) {
    if (const auto number = number_in(text)) options.missing_numbers.push_back(*number);
  }
  for (const std::string& text : query.find_all("real")) {
    const auto number = number_in(text);
    if (!number && text != "all") return given.refuse("real", text, "a number, or all");
    if (number) options.real_numbers.push_back(*number);
    options.all_are_real = options.all_are_real || !number;
  }
  return ok;
}

Status read_name(const Query& query, const char* what, std::string& name) {
  const auto given = query.find(what);
  if (!given) return ok;
  name = *given;
  return check_sensor_name(what, name);
}

Status read_columns(const Query& query, const Given& given, ReadOptions& options) {
  TRY(given.read("separator", options.separator, separator_named, "tab, space, or a character such as ; or |"));
  TRY(given.read("header_line", options.header_line, parse_unsigned, "a line's number, or 0"));
  for (const Role role : {Role::time, Role::serial, Role::channel, Role::value, Role::flags, Role::unit, Role::tag}) {
    const std::string parameter = std::string(role_name(role)) + "_column";
    for (const std::string& name : query.find_all(parameter)) {
      if (name.empty()) return given.refuse(parameter, name, "a column's name or number");
      options.named_columns.emplace_back(role, name);
    }
  }
  options.picked = query.find_all("pick");
  options.skipped = query.find_all("skip");
  for (const std::string& text : query.find_all("rename")) {
    const std::size_t mark = text.rfind('=');
    if (mark == std::string::npos || mark == 0 || !check_sensor_name("channel", text.substr(mark + 1))) {
      return given.refuse("rename", text, "OLD=NEW, with two channels' names");
    }
    options.renames.emplace_back(text.substr(0, mark), text.substr(mark + 1));
  }
  return ok;
}

Status read_span(const Query& query, std::string_view company_zone, ReadOptions& options) {
  options.span_has_dates = span_needs_zone(query);
  TRY_ASSIGN(const auto zone, zone_of_company(needs_company_zone(query) ? company_zone : ""));
  TRY_ASSIGN(options.start, time_argument(query, options.spelling, "start", options.now, zone));
  TRY(check_same_instant(query, options.spelling, "start", zone, options.zone));
  TRY_ASSIGN(options.span, span_argument(query, options.spelling, options.now, zone, options.span));
  if (options.replace && query.find("from").has_value() != query.find("to").has_value()) {
    return error(Errc::invalid, "with {}, give both {} and {}, or neither", options.spelt("replace"),
                 options.spelt("from"), options.spelt("to"));
  }
  if (!options.replace) return ok;
  TRY(check_same_instant(query, options.spelling, "from", zone, options.zone));
  return check_same_instant(query, options.spelling, "to", zone, options.zone);
}

}  // namespace

std::string_view role_name(Role role) {
  static constexpr auto names = std::to_array<std::string_view>({"left out",
                                                                 "serial",
                                                                 "channel",
                                                                 "unit",
                                                                 "interval",
                                                                 "tag",
                                                                 "left out",
                                                                 "time",
                                                                 "year",
                                                                 "month",
                                                                 "day",
                                                                 "day of the year",
                                                                 "time of day",
                                                                 "hour",
                                                                 "minute",
                                                                 "second",
                                                                 "part of a second",
                                                                 "count of milliseconds",
                                                                 "AM or PM",
                                                                 "offset",
                                                                 "value",
                                                                 "flags"});
  return names[static_cast<std::size_t>(role)];
}

bool ReadOptions::marks_missing(std::string_view cell) const {
  static constexpr auto usual =
      std::to_array<std::string_view>({"", "nan", "-nan", "na", "n/a", "n.a.", "#n/a", "null", "none", "missing", "mm",
                                       "\\N", "-", "--", "---", "unavailable", "unknown"});
  const auto same = [cell](std::string_view marker) { return equals_ignoring_case(cell, marker); };
  return std::ranges::any_of(usual, same) || std::ranges::find(missing_texts, cell) != missing_texts.end();
}

bool ReadOptions::names_column(Role role) const {
  return std::ranges::any_of(named_columns, [role](const auto& named) { return named.first == role; });
}

Status ReadOptions::check_name(const char* what, std::string_view name) const {
  Status checked = check_sensor_name(what, name);
  if (checked || live || checked.error().cause != Cause::not_utf8) return checked;
  return error(Errc::invalid, "{}: name the file's encoding with {}", checked.error().message, spelt("encoding"));
}

bool ReadOptions::wants(std::string_view channel_name) const {
  return matches_any(picked, channel_name) && !skips(channel_name);
}

bool ReadOptions::skips(std::string_view name) const { return !skipped.empty() && matches_any(skipped, name); }

std::string ReadOptions::renamed(std::string channel_name) const {
  const auto found = std::ranges::find(renames, channel_name, &std::pair<std::string, std::string>::first);
  if (found != renames.end()) channel_name = found->second;
  return channel_name;
}

std::string ReadOptions::explain_span() const {
  const auto end = [](Nanos time, const char* open) {
    return time == INT64_MIN || time == INT64_MAX ? open : time_text(time);
  };
  return fmt::format("the dates of the span are in the company's zone, as in a query: it runs from {} to {}",
                     end(span.from, "the beginning"), end(span.to, "the end"));
}

std::string ReadOptions::explain_refusal(Nanos time) const {
  if (!all_time.contains(time)) return "the time is outside the years 1680 to 2259";
  return fmt::format("the time {} is more than a day in the future; {} accepts it", time_text(time),
                     spelt("allow_future"));
}

std::string explain_flags(std::string_view cell) {
  return fmt::format("the flags {} are not a whole number from 0 to 4294967295", in_quotes(cell));
}

std::string explain_value(std::string_view cell, std::string_view channel, const ReadOptions& options) {
  std::string reason = "is not a finite number";
  if (whole_value(cell, '.') || whole_value(cell, ',')) {
    reason = fmt::format("has another decimal mark than the '{}' in force; see {}", options.decimal_mark,
                         options.spelt("decimal_mark"));
  } else if (cell.size() > 15 && std::ranges::all_of(cell.substr(1), is_digit)) {
    reason = "is an integer that a double cannot hold exactly";
  } else if (!options.live) {
    reason += fmt::format("; if it means no reading, say so with {}", options.spelt("missing"));
  }
  return fmt::format("{} in {} {}", in_quotes(cell), in_quotes(channel), reason);
}

Result<ReadOptions> live_options(std::string_view precision, Nanos now) {
  ReadOptions options{.spelling = Spelling::parameter, .decimal_mark = '.', .now = now, .live = true};
  options.time_limit = std::min(now + nanos_per_day + 1, all_time.to);
  if (precision.empty()) return options;
  const std::string_view unit = precision == "n" ? "ns" : precision == "u" || precision == "µ" ? "us" : precision;
  options.epoch_unit = unit == "m"   ? nanos_per_hour / 60
                       : unit == "h" ? nanos_per_hour
                                     : epoch_unit_named(unit).value_or(0);
  if (options.epoch_unit != 0) return options;
  return error(Errc::invalid, "the precision must be ns, us, ms, s, m or h, not {}", in_quotes(precision));
}

bool needs_company_zone(const Query& query) { return span_needs_zone(query) || is_local_time(query, "start"); }

std::span<const Parameter> read_parameters() { return reading_parameters; }

Result<ReadOptions> parse_read_options(const Query& query, Spelling spelling, Nanos now, const Company& company) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, reading_parameters, {"r", "pr", "w", "dw", "pw"}));
  ReadOptions options;
  options.spelling = spelling;
  options.now = now;
  options.naming = company.naming;
  TRY(read_name(query, "serial", options.serial));
  TRY(read_name(query, "channel", options.channel));
  TRY(read_name(query, "unit", options.unit));
  const auto interval = [](std::string_view text) { return whole_interval(text); };
  TRY(given.read("interval", options.interval, interval, "a positive number of seconds, at most a year"));
  TRY(given.read("timezone", options.zone, Zone::named, zone_forms));
  TRY(given.read("date_order", options.date_order, date_order_named, "dmy, mdy or ymd"));
  TRY(given.read("time_unit", options.epoch_unit, count_unit_named, "s, ms, us, ns, min, h, d or excel"));
  if (query.find("time_unit") == "excel") options.spreadsheet_epoch = spreadsheet_1900;
  options.sheets = query.find_all("sheet");
  options.database = query.find("database").value_or("");
  TRY(given.read("decimal_mark", options.decimal_mark, decimal_mark_named, "point or comma"));
  options.groups_thousands = options.decimal_mark != 0;
  const auto encoding = [](std::string_view name) {
    return Decoder::open(std::string(name)) ? std::optional(name) : std::nullopt;
  };
  TRY(given.read("encoding", options.encoding, encoding, "an encoding that `iconv --list` shows"));
  TRY(read_markers(query, given, options));
  bool allow_future = false;
  for (const auto& [name, target] : {std::pair("allow_future", &allow_future),
                                     {"growing", &options.growing},
                                     {"replace", &options.replace},
                                     {"dry_run", &options.dry_run}}) {
    TRY_ASSIGN(const auto set, query.boolean(name));
    *target = set.value_or(false);
  }
  if (!allow_future) options.time_limit = std::min(now + nanos_per_day + 1, all_time.to);
  TRY(read_columns(query, given, options));
  TRY(given.read("shift", options.shift, signed_duration, "a duration such as 90s, -1h or 2d"));
  TRY(read_span(query, company.timezone, options));
  return options;
}

}  // namespace dendro
