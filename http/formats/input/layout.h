// How a file was understood: all that the row parser needs to know, decided once from the file's beginning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "http/formats/input/read_options.h"

namespace dendro {

enum class Role : std::uint8_t {
  left_out,
  serial,
  channel,
  unit,
  interval,
  time,          // An epoch, or a date with perhaps a time of day.
  clock,         // The time of day,
  fraction,      // and a part of a second
  milliseconds,  // in either form.
  value,
  flags
};

// Whether the role's cells say which series a row belongs to.
constexpr bool labels_series(Role role) { return role >= Role::serial && role <= Role::interval; }

struct Column {
  Role role = Role::left_out;
  std::string name;  // Of a value column, also its channel, unless the rows or the options name one.
};

struct Layout {
  ReadOptions options;  // With the zone, date order, epoch unit and decimal mark that the file showed filled in.
  bool epoch_unit_inferred = false;
  bool newest_first = false;
  char separator = ',';
  std::vector<Column> columns;
  std::string header;  // Its line, without the line end. Empty if there is none.
  std::size_t table_offset = 0;
  std::uint64_t table_line = 1;
  std::vector<std::string> notices;  // What the user should know of these decisions.

  bool has(Role role) const;
};

// `head` is whole lines from the start of a file: all of them, or about limits::layout_bytes. Fails, with the setting
// to add, rather than guess at what is ambiguous.
Result<Layout> detect_layout(std::string_view head, ReadOptions options);

}  // namespace dendro
