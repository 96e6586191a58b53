#pragma once

#include "formats/input/layout.h"

namespace dendro {

// What may be missing from a last line that has no line end, as the file may still be growing.
enum class LastLine : std::uint8_t {
  whole,
  value_may_grow,
  flags_may_grow,
  cut  // Its time, its series or the size of its value is in doubt.
};

// `text` is the end of a file, in whole lines: one has been added to that line.
LastLine judge_last_line(const Layout& layout, std::string_view text);

}  // namespace dendro
