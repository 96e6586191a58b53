#pragma once

#include "formats/input/layout.h"
#include "formats/input/table/preamble.h"

namespace dendro {

// Gives the columns of values their channels' names and their units, and leaves out those that the user does not want.
Status describe_channels(const FoundTable& table, const PreambleFacts& facts, bool has_names, Layout& layout);

// What it is when a table has no channel to store. Under a later header that is no fault.
inline Errc nothing_wanted(const ReadOptions& options) { return options.earlier ? Errc::not_found : Errc::invalid; }

}  // namespace dendro
