#include "coordinator/sensors/series_walk.h"

#include <algorithm>

#include "base/limits_input.h"
#include "coordinator/sensors/companies.h"

namespace dendro {

SeriesFilter filter_for(const std::set<SeriesName>& wanted) {
  SeriesChoice choice{[&wanted](const SeriesName& series) { return wanted.contains(series); }};
  for (const SeriesName& series : wanted) choice.serials.push_back(exact_pattern(series.serial));
  choice.serials.erase(std::unique(choice.serials.begin(), choice.serials.end()), choice.serials.end());
  return {.choice = std::make_shared<const SeriesChoice>(std::move(choice))};
}

SeriesWalk::SeriesWalk(Coordinator& coordinator, const SensorQuery& query)
    : coordinator_(coordinator),
      query_(query),
      bucket_(bucket_of_company(coordinator, query.company)),
      kept_from_(Companies(coordinator).kept_from(query.company)),
      names_(query.company) {
  ScanSpec days = day_scan(bucket_, query.filter, all_time, query.quorums);
  if (query.filter == SeriesFilter()) days.key_filters = {""};
  catalogues_.emplace(coordinator, std::move(days), kept_from_);
}

ScanSpec SeriesWalk::scan_of(const SeriesFilter& filter) const {
  ScanSpec spec = day_scan(bucket_, filter, {kept_from_, all_time.to}, query_.quorums, shares_of(coordinator_));
  spec.question = ask(DayQuestion::extent);
  return spec;
}

Status SeriesWalk::add(const Found& day, std::vector<SeriesInfo>& found) {
  TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
  TRY_ASSIGN(const SeriesName* series, names_.of(day.name));
  if (extent.count == 0) return ok;
  if (found.empty() || found.back().series != *series) found.push_back({.series = *series, .first = extent.span.from});
  const bool is_lone = extent.count == 1 && found.back().count > 0;
  found.back().gap_before_last = is_lone ? extent.span.from - found.back().last : 0;
  found.back().last = extent.span.to - 1;
  found.back().count += extent.count;
  return ok;
}

Task<Result<std::vector<SeriesInfo>>> SeriesWalk::scan_disputed(const std::vector<SeriesName>& disputed) {
  const std::set<SeriesName> wanted(disputed.begin(), disputed.end());
  SeriesFilter only = filter_for(wanted);
  only.channels = query_.filter.channels;
  std::vector<SeriesInfo> found;
  for (Scan scan(coordinator_, scan_of(only));;) {
    CO_TRY_ASSIGN(const auto days, co_await scan.next());
    if (days.empty()) co_return found;
    for (const Found& day : days) CO_TRY(add(day, found));
  }
}

Task<Status> SeriesWalk::take_from_catalogues() {
  CO_TRY_ASSIGN(std::optional<CataloguedSeries> page, co_await catalogues_->next());
  if (!page) {
    ScanSpec rest = scan_of(query_.filter);
    rest.from = catalogues_->position();
    scan_.emplace(coordinator_, std::move(rest));
  }
  if (!page || catalogues_->finished()) catalogues_.reset();
  if (!page) co_return ok;
  std::vector<SeriesInfo> scanned;
  if (!page->disputed.empty()) {
    CO_TRY_ASSIGN(scanned, co_await scan_disputed(page->disputed));
  }
  const auto in_key_order = [](const SeriesInfo& a, const SeriesInfo& b) {
    return series_prefix({}, a.series) < series_prefix({}, b.series);
  };
  std::merge(std::make_move_iterator(page->agreed.begin()), std::make_move_iterator(page->agreed.end()),
             std::make_move_iterator(scanned.begin()), std::make_move_iterator(scanned.end()),
             std::back_inserter(found_), in_key_order);
  co_return ok;
}

Task<Status> SeriesWalk::fill() {
  while (catalogues_ && found_.empty()) CO_TRY(co_await take_from_catalogues());
  while (scan_ && found_.size() <= limits::listed_series) {
    CO_TRY_ASSIGN(const auto days, co_await scan_->next());
    for (const Found& day : days) CO_TRY(add(day, found_));
    if (days.empty()) scan_.reset();
  }
  co_return ok;
}

Task<Result<std::vector<SeriesInfo>>> SeriesWalk::next() {
  CO_TRY(co_await fill());
  std::vector<SeriesInfo> page = std::exchange(found_, {});
  if (scan_) {  // The last series may have more days.
    found_.push_back(std::move(page.back()));
    page.pop_back();
  }
  co_return page;
}

}  // namespace dendro
