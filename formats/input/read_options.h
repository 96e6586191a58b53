#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/limits_input.h"
#include "formats/parameters.h"
#include "formats/text/time_text.h"
#include "formats/text/zone.h"
#include "ring/document/document.h"

namespace dendro {

// What a column is for.
enum class Role : std::uint8_t {
  left_out,
  serial,
  channel,
  unit,
  interval,
  tag,      // Goes before the channel's name.
  watched,  // Left out, for as long as it is the same in all rows of a series.
  time,     // An epoch, or a date with perhaps a time of day.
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
  offset,    // From UTC.
  value,
  flags
};

// Whether the role's cells say which series a row belongs to.
constexpr bool labels_series(Role role) { return role >= Role::serial && role <= Role::watched; }
constexpr bool tells_time(Role role) { return role >= Role::time && role <= Role::offset; }
std::string_view role_name(Role role);

enum class RowPlacement : std::uint8_t { wanted, unwanted, refused };

// What an earlier part of a file has settled. It holds wherever a later part does not say otherwise.
struct Settled {
  std::string serial;
  std::optional<Zone> zone;
  DateOrder date_order = DateOrder::unknown;
  char decimal_mark = 0;
};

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
  std::optional<Nanos> spreadsheet_epoch;  // The local time of day 0, if times may be a spreadsheet's counts of days.
  std::optional<Nanos> start;              // Of times that are relative, or absent.
  char decimal_mark = 0;
  bool groups_thousands = false;  // The decimal mark is beyond doubt, so "1,250" is a number with either.
  bool is_sheet = false;          // Its numbers have points, and its texts are in quotes if they look like numbers.
  char separator = 0;
  std::string encoding;
  std::vector<std::string> missing_texts;
  std::vector<double> missing_numbers;
  std::vector<double> real_numbers;  // Although they are well-known markers.
  bool all_are_real = false;
  std::vector<std::string> sheets;
  std::string database;
  LineNaming naming;  // The company's. Named columns go over it.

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
  bool records = false;   // The rows are a table's records, under a header or as JSON Lines.
  std::string id_column;  // Of those records.
  bool live = false;      // The text is line protocol, in which a line without a time is from now.

  std::optional<Settled> earlier;
  // To go on where an earlier read ended: its header and last rows, and the number of the line that follows them.
  std::string known_text;
  std::uint64_t next_line = 0;

  bool on_node() const { return spelling == Spelling::parameter; }
  std::size_t whole_input_limit() const { return on_node() ? limits::whole_upload_bytes : limits::whole_file_bytes; }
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
  bool skips(std::string_view name) const;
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

// Day 0 of spreadsheets, for dates from March 1900 on.
inline constexpr Nanos spreadsheet_1900 = -25'569 * nanos_per_day;

std::span<const Parameter> read_parameters();
bool needs_company_zone(const Query& query);
// Passes over quorums. The company's zone is for the dates of the span.
Result<ReadOptions> parse_read_options(const Query& query, Spelling spelling, Nanos now, const Company& company = {});
// For a batch of line protocol. The precision may be empty.
Result<ReadOptions> live_options(std::string_view precision, Nanos now);

// Why a cell is not flags, and why one is not a value of this channel.
std::string explain_flags(std::string_view cell);
std::string explain_value(std::string_view cell, std::string_view channel, const ReadOptions& options);

}  // namespace dendro
