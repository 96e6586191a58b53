// The columns beside the time, the labels and the values. Leaving one out would merge series if it tells them apart.
#pragma once

#include "formats/input/table/contents.h"

namespace dendro {

// Makes each of those columns a tag or the unit, leaves it out where that is harmless, watches it, or asks.
void judge_side_columns(const FoundTable& table, const std::vector<ColumnContents>& contents,
                        std::vector<std::size_t> columns, Layout& layout);

// As "column 3, "state", holds text and is left out".
std::string left_out_notice(const Layout& layout, std::size_t column, std::string_view reason);
// Whether a column of this name may hold the names of channels.
bool may_name_channels(std::string_view name);

}  // namespace dendro
