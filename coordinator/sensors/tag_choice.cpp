#include "coordinator/sensors/tag_choice.h"

#include <algorithm>

#include "coordinator/sensors/descriptions.h"

namespace dendro {
namespace {

// Each page of a scan carries them. With more, the replicas answer for all series, and the coordinator picks.
constexpr std::size_t serials_told_max = 4096;

bool has_tags(const Tags& tags, const WantedTags& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& condition) {
    const auto tag = tags.find(condition.first);
    return tag != tags.end() && condition.second.contains(tag->second);
  });
}

// Fits every serial that shows a tag with this value, however that is escaped.
std::string pattern_showing(std::string_view value) {
  return fmt::format("*{}*", value.substr(0, value.find_first_of(",= \\*")));
}

}  // namespace

Task<Status> choose_by_tags(Coordinator& coordinator, SensorQuery& query) {
  if (query.tags.empty()) co_return ok;
  std::set<SeriesName> described;
  Descriptions all(coordinator, coordinator.topology()->document().company_bucket(query.company), query.quorums);
  for (bool more = true; more;) {
    CO_TRY_ASSIGN(auto page, co_await all.next());
    more = !page.empty();
    for (auto& [series, description] : page) {
      if (query.filter.takes(series) && has_tags(tags_in(description.line_name), query.tags))
        described.insert(std::move(series));
    }
  }
  SeriesChoice choice;
  for (const SeriesName& series : described) choice.serials.push_back(exact_pattern(series.serial));
  choice.serials.erase(std::unique(choice.serials.begin(), choice.serials.end()), choice.serials.end());
  // Any one key will do.
  for (const std::string& value : query.tags.rbegin()->second) choice.serials.push_back(pattern_showing(value));
  if (choice.serials.size() > serials_told_max) choice.serials.clear();
  choice.takes = [described = std::move(described), wanted = query.tags](const SeriesName& series) {
    const Tags shown = tags_in(series.serial);
    return shown.empty() ? described.contains(series) : has_tags(shown, wanted);
  };
  query.filter.choice = std::make_shared<const SeriesChoice>(std::move(choice));
  co_return ok;
}

}  // namespace dendro
