// How a file was understood: all that the row parser needs to know, decided once from the file's beginning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/read_options.h"

namespace dendro {

enum class Syntax : std::uint8_t { table, json, line_protocol };

struct Column {
  Role role = Role::left_out;
  std::string name;  // Of a value column, also its channel, unless the rows or the options name one.
  std::string unit;
};

struct Layout {
  ReadOptions options;  // With the serial, zone, date order, epoch unit and decimal mark that the file showed.
  Syntax syntax = Syntax::table;
  bool epoch_unit_inferred = false;
  bool compact_dates = false;
  bool newest_first = false;
  char separator = ',';
  std::vector<Column> columns;  // Of a table. For the others, the roles that a record may have.
  std::string header;           // Its line, without the line end. Empty if there is none.
  std::string lead;             // All that precedes the first row.
  std::uint64_t table_line = 1;
  std::vector<std::string> notices;  // What the user should know of these decisions.

  bool has(Role role) const;
};

// `head` is whole lines from the start of a file: all of them, or about limits::layout_bytes. Fails, with the setting
// to add, rather than guess at what is ambiguous.
Result<Layout> detect_layout(std::string_view head, ReadOptions options, bool known_to_be_json);

}  // namespace dendro
