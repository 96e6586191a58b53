// Answers in msgpack, with the shapes of those in JSON. A time is a msgpack timestamp unless an epoch unit is asked
// for.
#pragma once

#include "formats/output/printer.h"

namespace dendro {

// Appends one whole document.
Status pack_passage(const Passage& passage, const PrintOptions& options, std::string& out);
// The start of an array, and some of its items.
std::string pack_list_opening(std::size_t items);
std::string pack_series(std::span<const SeriesInfo> series, Nanos epoch_unit);
std::string pack_tags(std::span<const TagCount> tags);
std::string pack_latest(std::span<const LatestReading> readings, Nanos epoch_unit);

}  // namespace dendro
