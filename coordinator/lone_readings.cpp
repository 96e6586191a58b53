#include "coordinator/lone_readings.h"

#include <cmath>

#include "coordinator/quorum/read.h"

namespace dendro {
namespace {

// Names need no check here: a reading passes only if the replicas already hold its key.
std::vector<std::uint32_t> list_lone_readings(const std::string& company, const std::vector<Delivery>& deliveries,
                                              Nanos kept_from, Generation generation, ChangeList& changes) {
  std::vector<std::uint32_t> listed;
  std::string bytes = changes.bucket() + escape_name(company) + '-';
  const std::size_t company_bytes = bytes.size();
  changes.reserve(deliveries.size() * (company_bytes + 96));
  Key key;
  std::string copy;
  TimeSpan day;
  std::string date;
  for (std::uint32_t index = 0; index < deliveries.size(); ++index) {
    const auto& [series, unit, interval, chunk, replaces, lone] = deliveries[index];
    if (!lone || !TimeSpan{kept_from, all_time.to}.contains(lone->time) || !std::isfinite(lone->value)) continue;
    if (!day.contains(lone->time)) {
      day = span_of_day(day_of(lone->time));
      date = date_text(day_of(lone->time));
    }
    bytes.resize(company_bytes);
    append_series(bytes, series);
    if (!key.assign(bytes.append(date))) continue;
    copy.clear();
    LoneCopy{*lone, generation}.append_to(copy);
    changes.add(key, copy);
    listed.push_back(index);
  }
  return listed;
}

}  // namespace

Task<Result<std::vector<std::uint32_t>>> screen_lone_readings(Site& site, const std::string& company,
                                                              const std::vector<Delivery>& deliveries, Nanos kept_from,
                                                              const Quorums& quorums, ChangeList& changes) {
  std::vector<bool> passed(deliveries.size());
  if (std::ranges::any_of(deliveries, [](const Delivery& delivery) { return delivery.lone.has_value(); })) {
    const Generation generation = site.topology()->document().generation;
    const auto listed = co_await offload(site.loop, site.workers, Pool::bulk, [&] {
      return list_lone_readings(company, deliveries, kept_from, generation, changes);
    });
    CO_TRY_ASSIGN(const std::vector<bool> doubted, co_await screen(site, changes, quorums));
    ChangeList kept(changes.bucket());
    const bool some_doubted = std::ranges::find(doubted, true) != doubted.end();
    for (std::size_t change = 0; change < listed.size(); ++change) {
      passed[listed[change]] = !doubted[change];
      if (some_doubted && !doubted[change]) kept.add(changes, change);
    }
    if (some_doubted) changes = std::move(kept);
  }
  std::vector<std::uint32_t> others;
  for (std::uint32_t index = 0; index < deliveries.size(); ++index) {
    if (!passed[index]) others.push_back(index);
  }
  co_return others;
}

}  // namespace dendro
