#pragma once

#include "formats/input/layout.h"
#include "formats/input/table/preamble.h"

namespace dendro {

// For a table whose times are numbers: settles their unit, and what they count from if that is not 1970.
Status settle_origin(const FoundTable& table, const PreambleFacts& facts, Layout& layout);

}  // namespace dendro
