#include "http/formats/input/read_options.h"

#include <algorithm>
#include <array>

#include "http/formats/input/decoder.h"
#include "http/message/headers.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 11> parameters{{
    {"serial", "SERIAL", "The sensor's serial, for a file without a serial column"},
    {"channel", "NAME", "The channel's name, for a file with one column of values"},
    {"unit", "UNIT", "The values' unit, for a file without a unit column"},
    {"interval", "SECONDS", "The time between readings; derived from them by default"},
    {"timezone", "ZONE|OFFSET", "The zone of times that state none, such as UTC, Europe/Berlin or +01:00"},
    {"date_order", "dmy|mdy|ymd", "The order in dates such as 01/02/03, if no row settles it"},
    {"time_unit", "s|ms|us|ns", "The unit of times that are numbers; inferred by default"},
    {"decimal_mark", "point|comma", "The mark in numbers such as 1,250, if no row settles it"},
    {"missing", "TEXT", "Text or a number that stands for no reading", Parameter::Kind::repeated},
    {"encoding", "NAME", "The text's encoding, such as latin1 or utf-16; UTF-8 by default"},
    {"allow_future", "", "Accept times more than a day ahead of the clock", Parameter::Kind::boolean},
}};

std::optional<DateOrder> date_order_named(std::string_view name) {
  if (name == "dmy") return DateOrder::dmy;
  if (name == "mdy") return DateOrder::mdy;
  return name == "ymd" ? std::optional(DateOrder::ymd) : std::nullopt;
}

std::optional<char> decimal_mark_named(std::string_view name) {
  if (name == "point") return '.';
  return name == "comma" ? std::optional(',') : std::nullopt;
}

Status read_name(const Query& query, const char* what, std::string& name) {
  const auto given = query.find(what);
  if (!given) return ok;
  name = *given;
  return check_sensor_name(what, name);
}

}  // namespace

bool ReadOptions::marks_missing(std::string_view cell) const {
  static constexpr std::array<std::string_view, 11> usual{"",     "nan",  "-nan", "na", "n/a", "#n/a",
                                                          "null", "none", "\\N",  "-",  "--"};
  const auto same = [cell](std::string_view marker) { return equals_ignoring_case(cell, marker); };
  return std::ranges::any_of(usual, same) || std::ranges::find(missing_texts, cell) != missing_texts.end();
}

std::span<const Parameter> read_parameters() { return parameters; }

Result<ReadOptions> parse_read_options(const Query& query, Spelling spelling, Nanos now) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, parameters, {"r", "pr", "w", "dw", "pw"}));
  ReadOptions options;
  options.spelling = spelling;
  options.now = now;
  TRY(read_name(query, "serial", options.serial));
  TRY(read_name(query, "channel", options.channel));
  TRY(read_name(query, "unit", options.unit));
  const auto interval = [](std::string_view text) { return whole_interval(text); };
  TRY(given.read("interval", options.interval, interval, "a positive number of seconds, at most a year"));
  TRY(given.read("timezone", options.zone, Zone::named,
                 "a zone such as UTC or Europe/Berlin, or an offset such as +01:00"));
  TRY(given.read("date_order", options.date_order, date_order_named, "dmy, mdy or ymd"));
  TRY(given.read("time_unit", options.epoch_unit, epoch_unit_named, "s, ms, us or ns"));
  TRY(given.read("decimal_mark", options.decimal_mark, decimal_mark_named, "point or comma"));
  const auto encoding = [](std::string_view name) {
    return Decoder::open(std::string(name)) ? std::optional(name) : std::nullopt;
  };
  TRY(given.read("encoding", options.encoding, encoding, "an encoding that `iconv --list` shows"));
  options.missing_texts = query.find_all("missing");
  for (const std::string& text : options.missing_texts) {
    if (const auto number = whole_value(text, text.find(',') == std::string::npos ? '.' : ',')) {
      options.missing_numbers.push_back(*number);
    }
  }
  TRY_ASSIGN(const auto allow_future, query.boolean("allow_future"));
  if (!allow_future.value_or(false)) options.time_limit = std::min(now + nanos_per_day + 1, all_time.to);
  return options;
}

}  // namespace dendro
