#include "formats/tables/export_options.h"

#include <array>

#include "formats/time_arguments.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 4> exporting_parameters{{
    {"format", "csv|jsonl", "The form of the output; CSV by default"},
    {"since", "TIME", "Only the records that the cluster has changed or deleted from then on"},
    {"fields", "FIELD", "Only this field, beside the id", Parameter::Kind::repeated},
    {"match", "JSON", "Only the records that match, as in a query"},
}};

}  // namespace

std::span<const Parameter> export_parameters() { return exporting_parameters; }

Result<ExportOptions> parse_export_options(const Query& query, Spelling spelling, std::int64_t now) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, exporting_parameters, {"r", "pr"}));
  ExportOptions options{.match = std::string(query.find("match").value_or(""))};
  const auto is_csv = [](std::string_view name) {
    return name == "csv" || name == "jsonl" ? std::optional(name == "csv") : std::nullopt;
  };
  TRY(given.read("format", options.as_csv, is_csv, "csv or jsonl"));
  TRY_ASSIGN(options.since, time_argument(query, spelling, "since", now));
  if (query.find("fields")) options.fields = query.find_all("fields");
  if (options.since && !options.match.empty()) {
    return error(Errc::invalid, "give {} or {}, not both: a record that has stopped matching would be missed",
                 spell(spelling, "since"), spell(spelling, "match"));
  }
  return options;
}

}  // namespace dendro
