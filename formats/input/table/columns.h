#pragma once

#include "formats/input/layout.h"
#include "formats/input/table/preamble.h"

namespace dendro {

// Fills in layout.columns, by their names and by what their cells hold, and checks that every reading gets a series.
Status assign_roles(const FoundTable& table, const PreambleFacts& facts, Layout& layout);

}  // namespace dendro
