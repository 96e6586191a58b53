#pragma once

#include <string_view>

#include "base/level.h"
#include "base/result.h"
#include "base/text.h"

namespace dendro {

// The row that holds a database's format level. It is in decimal digits, as every release must be able to name a level
// that it does not know.
inline constexpr std::string_view format_row = "mformat";

// The level in that row. Errc::too_new if this release does not know it.
inline Result<Level> marked_level(std::string_view digits) {
  const auto level = parse_unsigned(digits);
  if (level && *level <= newest_level) return static_cast<Level>(*level);
  return error(Errc::too_new,
               "the data folder has format {}, and this release of Dendro reads only up to format {}: "
               "start it with the newer release that wrote it",
               digits, newest_level);
}

}  // namespace dendro
