// Finds the days of chosen series among a company's keys, passing over the rest by seeking.
#pragma once

#include <string>
#include <vector>

#include "storage/sensor/series_key.h"
#include "storage/value.h"

namespace dendro {

// A series matches if it matches any serial and any channel. "*" is a wildcard, and an empty list matches all.
struct SeriesFilter {
  std::vector<std::string> serials;
  std::vector<std::string> channels;
  DENDRO_FIELDS(serials, channels)
};

inline bool is_exact(std::string_view pattern) { return pattern.find('*') == std::string_view::npos; }

// True also if there are no patterns.
bool matches_any(const std::vector<std::string>& patterns, std::string_view name);

// Requires a span within all_time that is not empty. A long one is divided among `shares` key filters.
std::vector<std::string> encode_day_filters(std::string_view company, const SeriesFilter& filter, TimeSpan span,
                                            std::size_t shares = 1);
Result<std::unique_ptr<KeyFilter>> load_day_filter(std::string_view bytes);

}  // namespace dendro
