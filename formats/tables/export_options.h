// The parameters of a table's export.
#pragma once

#include <optional>
#include <vector>

#include "formats/parameters.h"

namespace dendro {

// Its value is the `since` that misses no change which this export does.
inline constexpr std::string_view next_since_header = "X-Dendro-Next-Since";

struct ExportOptions {
  bool as_csv = true;
  std::optional<std::int64_t> since;
  std::optional<std::vector<std::string>> fields;
  std::string match;
};

std::span<const Parameter> export_parameters();
Result<ExportOptions> parse_export_options(const Query& query, Spelling spelling, std::int64_t now);

}  // namespace dendro
