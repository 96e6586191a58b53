// What the text above a table, and the names of its columns, plainly state.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/input/layout.h"
#include "formats/input/table/table.h"

namespace dendro {

// When the recording began.
struct StatedStart {
  std::string text;
  Nanos earliest = 0;               // As written, in whichever order of its date makes it so.
  std::optional<CountOrigin> time;  // If there is but one way to read it.
};

struct PreambleFacts {
  struct Channel {
    std::string name;
    std::string unit;
  };

  std::string serial;  // Empty unless there is one, and only one.
  bool mentions_serial = false;
  std::optional<Zone> zone;
  std::optional<StatedStart> start;
  std::map<std::size_t, std::string> column_names;  // From zero, from lines such as "name 2 = t: Temperature".
  std::map<std::string, std::string> units;         // By the column's name.
  std::map<std::size_t, Channel> channels;          // By their number, from sections such as "[Channel 1]".
};

PreambleFacts read_preamble(const FoundTable& table);

}  // namespace dendro
