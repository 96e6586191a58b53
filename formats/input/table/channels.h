#pragma once

#include "formats/input/layout.h"
#include "formats/input/table/preamble.h"

namespace dendro {

// Gives the columns of values their channels' names and their units, and leaves out those that the user does not want.
Status describe_channels(const FoundTable& table, const PreambleFacts& facts, Layout& layout);

}  // namespace dendro
