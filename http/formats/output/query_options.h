// The parameters of GET readings and GET series.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "coordinator/sensors.h"
#include "http/formats/parameters.h"

namespace dendro {

enum class Format : std::uint8_t { json, csv };

enum class Stat : std::uint8_t { count, min, max, mean, sum };
inline constexpr std::array<std::string_view, 5> stat_names{"count", "min", "max", "mean", "sum"};

struct PrintOptions {
  std::optional<Format> format;
  Nanos epoch_unit = 0;     // Zero for RFC 3339.
  std::vector<Stat> stats;  // Empty for raw readings.
};

struct QueryOptions {
  SensorQuery query;  // Without the company and the quorums.
  PrintOptions print;
};

std::span<const Parameter> query_parameters();
Result<QueryOptions> parse_query_options(const Query& query, Spelling spelling, Nanos now);

std::span<const Parameter> series_parameters();
// Only the filter, the format and the epoch unit are set.
Result<QueryOptions> parse_series_options(const Query& query, Spelling spelling);

}  // namespace dendro
