// How a file was understood: all that the row parser needs to know, decided once from the file's beginning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/read_options.h"
#include "formats/input/report.h"

namespace dendro {

enum class Syntax : std::uint8_t { table, json, line_protocol };

struct Column {
  Role role = Role::left_out;
  std::string name;  // Of a value column, also its channel, unless the rows or the options name one.
  std::string unit;
  std::string usual;                 // Of a watched column: what its first rows hold.
  std::optional<Nanos> time_of_day;  // Of its values, if a row is a whole day.
};

// What times that are counts count from, if not from 1970.
struct CountOrigin {
  Nanos time = 0;
  bool is_local = false;  // They go by the clock of the rows' zone.
};

struct Layout {
  ReadOptions options;  // With the serial, zone, date order, epoch unit and decimal mark that the file showed.
  Syntax syntax = Syntax::table;
  bool epoch_unit_inferred = false;
  bool compact_dates = false;
  bool newest_first = false;
  std::optional<CountOrigin> origin;
  bool is_export = false;        // Of InfluxDB.
  bool is_untimed = false;       // The rows follow each other at the options' interval.
  bool has_short_rows = false;   // They leave off the values that they lack.
  bool units_in_values = false;  // Each value has its channel's unit after it.
  char separator = ',';
  std::vector<Column> columns;  // Of a table, or the keys of the first JSON records.
  std::string header;           // Its line, without the line end. Empty if there is none.
  std::string lead;             // All that precedes the first row.
  std::uint64_t table_line = 1;
  std::vector<std::string> notices;  // What the user should know of these decisions.
  std::vector<OpenQuestion> open;    // No row may be read while there are any.
  // Of a later section whose rows are not read: why each is rejected. Empty if it holds nothing that is wanted.
  std::optional<std::string> refusal;

  bool has(Role role) const { return column_of(role).has_value(); }
  std::optional<std::size_t> column_of(Role role) const;
  // The first column that tells the time, or else 0.
  std::size_t time_column() const;
  void ask(std::string parameter, std::string value, std::string reason);
  Settled settled() const { return {options.serial, options.zone, options.date_order, options.decimal_mark}; }
};

// An error that names all that is open, if anything is. Else `learned`.
Status all_that_is_open(const Status& learned, const Layout& layout);

// `head` is whole lines from the start of a file: all of them, or about limits::layout_bytes. `layout` has the options.
// It fails rather than guess at what is ambiguous, and then has all that is open.
Status detect_layout(std::string_view head, bool known_to_be_json, Layout& layout);
// The layout of a table from a later header on, with which `text` begins, or with the preamble to it. `options` are the
// user's. If it has a refusal, its lead is the first `heading_bytes`.
Layout detect_section(std::string_view text, std::size_t heading_bytes, ReadOptions options, const Layout& before);

}  // namespace dendro
