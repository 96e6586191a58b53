// What the text above a table, and the names of its columns, plainly state.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/input/table/table.h"

namespace dendro {

struct PreambleFacts {
  struct Channel {
    std::string name;
    std::string unit;
  };

  std::string serial;  // Empty unless there is one, and only one.
  std::optional<Zone> zone;
  std::map<std::string, std::string> units;  // By the column's name.
  std::map<std::size_t, Channel> channels;   // By their number, from sections such as "[Channel 1]".
};

PreambleFacts read_preamble(const FoundTable& table);

}  // namespace dendro
