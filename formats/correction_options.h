// The parameters and the JSON of marks and renames, for the node and for the commands.
#pragma once

#include <span>

#include "coordinator/sensors/marks.h"
#include "formats/parameters.h"
#include "formats/text/json_writer.h"
#include "storage/sensor/day_filter.h"

namespace dendro {

std::span<const Parameter> mark_parameters();
// `company_zone` is as for a query.
Result<SpanMark> parse_mark(const Query& query, Spelling spelling, Nanos now, std::string_view company_zone = {});
// The members of its object.
void write_mark(JsonWriter& json, const SpanMark& mark);

// Of a channel if one is given, and else of the serial. The old names are patterns, of which the one that changes is
// exact.
struct SeriesRename {
  std::string serial;
  std::optional<std::string> channel;
  std::string to;

  SeriesFilter filter() const { return {{serial}, {channel.value_or("*")}}; }
  SeriesName of(SeriesName series) const {
    (channel ? series.channel : series.serial) = to;
    return series;
  }
};
std::span<const Parameter> rename_parameters();
Result<SeriesRename> parse_rename(const Query& query, Spelling spelling);

}  // namespace dendro
