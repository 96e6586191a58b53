#include "formats/output/labels.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/time_arguments.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

constexpr std::size_t sources_max = 10'000;  // Of all labels.

Result<Label::Source> parse_source(const JsonNode& json, Nanos now, const std::optional<Zone>& zone) {
  if (!json.is(Type::object)) return error(Errc::invalid, "a source is an object with serial, channel, from and to");
  Label::Source source;
  for (const JsonNode& member : json) {
    const bool has_text = member.is(Type::string) || member.is(Type::number);
    if (member.key == "serial" || member.key == "channel") {
      (member.key == "serial" ? source.series.serial : source.series.channel) = has_text ? member.text : "";
    } else if (member.key != "from" && member.key != "to") {
      return error(Errc::invalid, "{} is none of serial, channel, from and to", in_quotes(member.key));
    } else if (has_text) {
      Nanos& end = member.key == "from" ? source.span.from : source.span.to;
      TRY_ASSIGN(end, parse_time(member.key, member.text, now, zone));
    } else if (!member.is(Type::null)) {
      return error(Errc::invalid, "{} must be a time or null", member.key);
    }
  }
  TRY(check_sensor_name("serial", source.series.serial));
  TRY(check_sensor_name("channel", source.series.channel));
  if (source.span.from > source.span.to) return error(Errc::invalid, "from is after to");
  return source;
}

Result<Label> parse_label(const JsonNode& json, Nanos now, const std::optional<Zone>& zone) {
  TRY(check_sensor_name("label", json.key));
  if (!json.is(Type::array) || json.extent == 1) return error(Errc::invalid, "it needs an array of sources");
  Label label{std::string(json.key), {}};
  for (const JsonNode& source : json) {
    TRY_ASSIGN(label.sources.emplace_back(), parse_source(source, now, zone));
  }
  std::ranges::sort(label.sources, {},
                    [](const Label::Source& source) { return std::pair(source.span.from, source.span.to); });
  const auto overlap = [](const Label::Source& a, const Label::Source& b) { return b.span.from < a.span.to; };
  const auto first = std::ranges::adjacent_find(label.sources, overlap);
  if (first == label.sources.end()) return label;
  return error(Errc::invalid, "the spans of {} and {} overlap: end one where the other begins",
               in_quotes(first->series.serial), in_quotes(first[1].series.serial));
}

}  // namespace

Result<std::vector<Label>> parse_labels(const JsonNode& json, Nanos now, const std::optional<Zone>& zone) {
  const JsonNode* const all = json.find("labels");
  if (all == nullptr || !all->is(Type::object) || all->extent == 1 || all->extent + 1 != json.extent) {
    return error(
        Errc::invalid,
        R"(the body must be {{"labels": {{"NAME": [{{"serial": ..., "channel": ..., "from": ..., "to": ...}}]}}}})");
  }
  std::vector<Label> labels;
  std::set<std::string_view> names;
  std::size_t sources = 0;
  for (const JsonNode& member : *all) {
    auto label =
        names.insert(member.key).second ? parse_label(member, now, zone) : error(Errc::invalid, "it is given twice");
    if (!label) return error(Errc::invalid, "label {}: {}", in_quotes(member.key), label.error().message);
    sources += labels.emplace_back(std::move(*label)).sources.size();
    if (sources > sources_max) return error(Errc::too_large, "a query has at most {} sources", sources_max);
  }
  return labels;
}

}  // namespace dendro
