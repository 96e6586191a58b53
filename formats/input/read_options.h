#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/parameters.h"
#include "formats/text/time_text.h"
#include "formats/text/zone.h"

namespace dendro {

// What a column is for.
enum class Role : std::uint8_t {
  left_out,
  serial,
  channel,
  unit,
  interval,
  time,  // An epoch, or a date with perhaps a time of day.
  year,
  month,
  day,
  day_of_year,
  clock,  // The time of day.
  hour,
  minute,
  second,
  fraction,  // Of a second.
  milliseconds,
  half_day,  // AM or PM, after a time of day.
  value,
  flags
};

// Whether the role's cells say which series a row belongs to.
constexpr bool labels_series(Role role) { return role >= Role::serial && role <= Role::interval; }
constexpr bool tells_time(Role role) { return role >= Role::time && role <= Role::half_day; }
std::string_view role_name(Role role);

enum class RowPlacement : std::uint8_t { wanted, unwanted, refused };

// What the user tells a reader. Whatever is empty, zero or unknown is left to the file.
struct ReadOptions {
  Spelling spelling = Spelling::flag;
  std::string serial;
  std::string channel;
  std::string unit;
  Nanos interval = 0;
  std::optional<Zone> zone;
  DateOrder date_order = DateOrder::unknown;
  Nanos epoch_unit = 0;
  char decimal_mark = 0;
  char separator = 0;
  std::string encoding;
  std::vector<std::string> missing_texts;
  std::vector<double> missing_numbers;

  std::optional<std::uint64_t> header_line;                 // Zero for no header.
  std::vector<std::pair<Role, std::string>> named_columns;  // By name, or by number from one. Times come first.
  std::vector<std::string> picked;
  std::vector<std::string> skipped;
  std::vector<std::pair<std::string, std::string>> renames;

  TimeSpan span{INT64_MIN, INT64_MAX};
  bool span_has_dates = false;  // An end was given without an offset.
  Nanos shift = 0;
  Nanos now = 0;
  Nanos time_limit = all_time.to;  // Times from here on are rejected.

  bool growing = false;
  bool replace = false;
  bool dry_run = false;
  bool records = false;  // The rows are a table's records, under a header or as JSON Lines.
  bool live = false;     // The text is line protocol, in which a line without a time is from now.

  std::string spelt(std::string_view name) const { return spell(spelling, name); }
  // Whether a cell that is no number says that there is no reading, and whether a number does.
  bool marks_missing(std::string_view cell) const;
  bool marks_missing(double value) const {
    return !missing_numbers.empty() && std::ranges::count(missing_numbers, value) > 0;
  }
  bool names_column(Role role) const;
  // As check_sensor_name, for a name from the file.
  Status check_name(const char* what, std::string_view name) const;
  // These take a channel as the file names it.
  bool wants(std::string_view channel_name) const;
  std::string renamed(std::string channel_name) const;

  bool replaces_span() const { return replace && span.from != INT64_MIN; }
  bool replaces_instants() const { return replace && !replaces_span(); }
  // Shifts a time of the file, and says what becomes of its readings.
  RowPlacement place(Nanos& time) const {
    if (__builtin_add_overflow(time, shift, &time)) time = INT64_MAX - 1;
    if (!span.contains(time)) return RowPlacement::unwanted;
    return time >= all_time.from && time < time_limit ? RowPlacement::wanted : RowPlacement::refused;
  }
  std::string explain_refusal(Nanos time) const;
  std::string explain_span() const;
};

std::span<const Parameter> read_parameters();
// Passes over quorums. `company_zone` is for the dates of the span, and empty for UTC.
Result<ReadOptions> parse_read_options(const Query& query, Spelling spelling, Nanos now,
                                       std::string_view company_zone = {});
// For a batch of line protocol. The precision may be empty.
Result<ReadOptions> live_options(std::string_view precision, Nanos now);

// Why a cell is not flags, and why one is not a value of this channel.
std::string explain_flags(std::string_view cell);
std::string explain_value(std::string_view cell, std::string_view channel, const ReadOptions& options);

}  // namespace dendro
