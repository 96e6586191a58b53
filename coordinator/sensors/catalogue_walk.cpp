#include "coordinator/sensors/catalogue_walk.h"

#include <algorithm>

#include "coordinator/sensors/sensor_days.h"

namespace dendro {
namespace {

// What all the replicas say of one series.
class SeriesReports {
 public:
  // Each partition has one answerer and so many witnesses.
  SeriesReports(std::span<const CatalogueEntry> entries, std::size_t witnesses)
      : entries_(entries), witnesses_(witnesses) {
    for (const CatalogueEntry& entry : entries)
      last_day_ = std::max({last_day_, entry.answered.last_day, entry.witnessed.last_day});
  }

  std::int32_t last_day() const { return last_day_; }

  bool agree(bool on_last_day) const {
    const auto sum_of = [&](const SeriesDigest& digest) {
      return digest.all - (!on_last_day && digest.last_day == last_day_ ? digest.of_last_day : 0);
    };
    std::uint64_t balance = 0;
    for (const CatalogueEntry& entry : entries_)
      balance += witnesses_ * sum_of(entry.answered) - sum_of(entry.witnessed);
    return balance == 0;
  }

  // With a count of zero if there are no readings.
  Result<SeriesSummary> summary() const {
    SeriesSummary whole;
    for (const CatalogueEntry& entry : entries_) {
      if (entry.summary.empty()) continue;
      TRY_ASSIGN(SeriesSummary part, decode<SeriesSummary>(entry.summary, "answer of a replica"));
      whole = joined(std::move(whole), std::move(part));
    }
    return whole;
  }

  // Requires that they share no day.
  static SeriesSummary joined(SeriesSummary earlier, SeriesSummary later) {
    if (earlier.count == 0) return later;
    if (earlier.last_day.extent.span.to > later.last_day.extent.span.to) std::swap(earlier, later);
    later.count += earlier.count;
    later.first = std::min(later.first, earlier.first);
    later.evening = std::max(later.evening, std::optional(earlier.last_day.extent.span.to - 1));
    return later;
  }

 private:
  std::span<const CatalogueEntry> entries_;
  std::size_t witnesses_;
  std::int32_t last_day_ = INT32_MIN;
};

// Puts the last day that a quorum holds in the place of the answerer's. Requires that it has readings.
void take_last_day(SeriesSummary& summary, DayBrief agreed) {
  const DayExtent extent = agreed.extent;
  const std::int32_t day = day_of(extent.span.from);
  if (summary.count == 0 || day_of(summary.last_day.extent.span.from) != day) {
    summary = SeriesReports::joined(std::move(summary), {extent.count, extent.span.from, std::move(agreed)});
    return;
  }
  summary.count = extent.count + summary.count - std::min(summary.count, summary.last_day.extent.count);
  if (day_of(summary.first) == day) summary.first = extent.span.from;
  summary.last_day = std::move(agreed);
}

SeriesInfo info_of(SeriesName series, SeriesSummary summary) {
  const DayExtent& last = summary.last_day.extent;
  SeriesInfo info{
      .series = std::move(series), .first = summary.first, .last = last.span.to - 1, .count = summary.count};
  if (last.count == 1 && summary.evening) info.gap_before_last = info.last - *summary.evening;
  info.last_day = std::move(summary.last_day);
  return info;
}

}  // namespace

struct CatalogueWalk::Reports {
  std::vector<CatalogueEntry> entries;  // By series.
  std::size_t witnesses = 0;
  std::string next;  // The first series that some node has yet to list. Empty for none.
};

Task<Result<std::optional<CatalogueWalk::Reports>>> CatalogueWalk::ask_replicas(const Attempts& attempts) {
  CO_TRY_ASSIGN(const ScanPlan plan, co_await plan_scan(coordinator_, days_, shunned_, attempts));
  std::optional<Reports> reports;
  if (std::ranges::adjacent_find(plan.quorums, std::not_equal_to()) != plan.quorums.end()) co_return reports;
  Fanout<CatalogueRequest> fanout(coordinator_, plan.fence);
  for (const auto& [node, roles] : plan.roles)
    fanout.send(node, {{days_.bucket.name, days_.from, days_.key_filters.front(), roles}});
  Reports all{.witnesses = plan.quorums.front() - 1};
  while (fanout.outstanding() > 0) {
    auto arrival = co_await fanout.next();
    if (!arrival.reply && is_node_failure(arrival.reply.error())) shunned_.push_back(arrival.from);
    CO_TRY_ASSIGN(CataloguePage page, std::move(arrival.reply));
    if (!page.usable) co_return reports;
    if (!page.next.empty() && page.next <= days_.from) co_return error(Errc::corrupt, "a node's list goes backward");
    if (!page.next.empty() && (all.next.empty() || page.next < all.next)) all.next = std::move(page.next);
    std::ranges::move(page.entries, std::back_inserter(all.entries));
    std::ranges::inplace_merge(all.entries, all.entries.end() - std::ssize(page.entries), {}, &CatalogueEntry::series);
  }
  if (!all.next.empty())
    all.entries.erase(std::ranges::lower_bound(all.entries, all.next, {}, &CatalogueEntry::series), all.entries.end());
  reports = std::move(all);
  co_return reports;
}

Task<Result<CataloguedSeries>> CatalogueWalk::weigh(Reports reports) {
  CataloguedSeries found;
  std::vector<std::pair<SeriesName, SeriesSummary>> summaries;
  std::vector<Key> last_days;
  std::vector<std::size_t> of_last_days;
  SeriesOfKeys names(days_.bucket.name);
  for (std::span<const CatalogueEntry> rest = reports.entries; !rest.empty();) {
    const auto is_other = [&](const CatalogueEntry& entry) { return entry.series != rest.front().series; };
    const std::span<const CatalogueEntry> entries(rest.begin(), std::ranges::find_if(rest, is_other));
    rest = rest.subspan(entries.size());
    const std::string any_day = entries.front().series + date_text(0);
    if (days_.wanted && !days_.wanted(any_day)) continue;
    CO_TRY_ASSIGN(const SeriesName* const series, names.of(any_day));
    const SeriesReports said(entries, reports.witnesses);
    CO_TRY_ASSIGN(SeriesSummary summary, said.summary());
    const bool is_agreed = said.agree(true);
    const bool has_last_day = said.last_day() >= day_of(kept_from_) && said.last_day() < day_of(all_time.to);
    if ((summary.count > 0 && summary.first < kept_from_) || (!is_agreed && !(has_last_day && said.agree(false)))) {
      found.disputed.push_back(*series);
      continue;
    }
    if (!is_agreed) {
      last_days.push_back(header_key(days_.bucket.name, *series, said.last_day()));
      of_last_days.push_back(summaries.size());
    }
    summaries.emplace_back(*series, std::move(summary));
  }
  CO_TRY_ASSIGN(auto briefs, co_await ask_days<DayBrief>(coordinator_, last_days, DayQuestion::brief, days_.quorums));
  for (std::size_t i = 0; i < briefs.size(); ++i) {
    auto& [series, summary] = summaries[of_last_days[i]];
    if (briefs[i].extent.count > 0) {
      take_last_day(summary, std::move(briefs[i]));
    } else {
      found.disputed.push_back(series);
      summary = {};
    }
  }
  found.agreed.reserve(summaries.size());
  for (auto& [series, summary] : summaries) {
    if (summary.count > 0) found.agreed.push_back(info_of(std::move(series), std::move(summary)));
  }
  co_return found;
}

Task<Result<std::optional<CataloguedSeries>>> CatalogueWalk::next() {
  std::optional<CataloguedSeries> found;
  for (Attempts attempts(coordinator_); coordinator_.topology()->document().level >= 2;) {
    auto reports = co_await ask_replicas(attempts);
    if (reports && *reports) {
      days_.from = (*reports)->next;
      finished_ = days_.from.empty();
      CO_TRY_ASSIGN(found, co_await weigh(std::move(**reports)));
    }
    if (reports) break;
    const bool again = co_await attempts.again(reports.error());
    if (!again) co_return attempts.verdict(reports.error());
  }
  co_return found;
}

}  // namespace dendro
