// Finds the days of chosen series among a company's keys, passing over the rest by seeking.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/sensor/name_pattern.h"
#include "storage/sensor/series_key.h"
#include "storage/value.h"

namespace dendro {

// A condition on series that only a coordinator can test.
struct SeriesChoice {
  std::function<bool(const SeriesName&)> takes;
  std::vector<std::string> serials;  // Patterns that fit at least those series, or none.
};

// Lists of patterns. A series matches if it matches any serial and any channel, and an empty list matches all.
struct SeriesFilter {
  std::vector<std::string> serials;
  std::vector<std::string> channels;
  DENDRO_FIELDS(serials, channels)
  std::shared_ptr<const SeriesChoice> choice;  // If set, it must take the series too.
  bool operator==(const SeriesFilter&) const = default;

  bool takes(const SeriesName& series) const {
    return matches_any(serials, series.serial) && matches_any(channels, series.channel) &&
           (!choice || choice->takes(series));
  }
};

// Takes that series and no other.
inline SeriesFilter exact_filter(const SeriesName& series) {
  return {{exact_pattern(series.serial)}, {exact_pattern(series.channel)}};
}

// The filter as it travels to replicas. They know no escapes, whatever their release, and take every "*" for a
// wildcard. So if this differs from `filter`, they may find more series than that takes.
SeriesFilter filter_for_replicas(SeriesFilter filter);

// Requires a span within all_time that is not empty. A long one is divided among `shares` key filters.
std::vector<std::string> encode_day_filters(std::string_view company, const SeriesFilter& filter, TimeSpan span,
                                            std::size_t shares = 1);
Result<std::unique_ptr<KeyFilter>> load_day_filter(std::string_view bytes);

}  // namespace dendro
