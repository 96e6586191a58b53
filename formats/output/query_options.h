// The parameters of the routes that read or erase readings.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "coordinator/sensors/sensors.h"
#include "formats/parameters.h"

namespace dendro {

enum class Format : std::uint8_t { json, csv, msgpack };

// Those from `first` on need a bucket's Detail.
enum class Stat : std::uint8_t { count, min, max, mean, sum, first, last, min_time, max_time, rms, leq };
inline constexpr auto stat_names = std::to_array<std::string_view>(
    {"count", "min", "max", "mean", "sum", "first", "last", "min_time", "max_time", "rms", "leq"});

struct PrintOptions {
  std::optional<Format> format;
  Nanos epoch_unit = 0;     // Zero for RFC 3339.
  std::vector<Stat> stats;  // Empty for raw readings.
  bool labelled = false;
  bool of_companies = false;  // Each row begins with its company.
};

struct QueryOptions {
  SensorQuery query;  // Without the company and the quorums.
  PrintOptions print;
};

// `company_zone` is the default time zone, or empty for UTC. A zone's rules may have to be read from the disk.
std::span<const Parameter> query_parameters();
Result<QueryOptions> parse_query_options(const Query& query, Spelling spelling, Nanos now,
                                         std::string_view company_zone = {});

// Only the filter and the span are set. An erase must give a serial and both ends.
std::span<const Parameter> selection_parameters();
Result<QueryOptions> parse_selection_options(const Query& query, Spelling spelling, Nanos now,
                                             std::string_view company_zone = {});
Result<QueryOptions> parse_erase_options(const Query& query, Spelling spelling, Nanos now,
                                         std::string_view company_zone = {});

// For the series, and for their latest readings. Neither has a span or buckets.
std::span<const Parameter> latest_parameters();
Result<QueryOptions> parse_latest_options(const Query& query, Spelling spelling);
std::span<const Parameter> series_parameters();
Result<QueryOptions> parse_series_options(const Query& query, Spelling spelling);

}  // namespace dendro
