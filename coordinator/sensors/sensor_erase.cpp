// Sensors::erase and Sensors::erase_matching.
#include <algorithm>

#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/scan.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {
namespace {

Task<Status> erase_days(Coordinator& coordinator, const std::string& company, const SeriesFilter& filter, TimeSpan span,
                        const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  span = {std::max(span.from, all_time.from), std::min(span.to, all_time.to)};
  if (span.from >= span.to) co_return ok;
  ScanSpec spec = day_scan(company, filter, span, quorums_to_ask(quorums));
  spec.question = ask(DayQuestion::extent);
  // With less than full pages the scan fetches nothing ahead, so the generations in a page are fresh when it is used.
  spec.page_entries = limits::page_entries / 2;
  Scan scan(coordinator, std::move(spec));
  for (bool begun = false;;) {
    Attempts attempts(coordinator);
    if (begun) attempts.mark_written();
    const auto days = co_await scan.next();
    if (!days) co_return attempts.verdict(days.error());
    if (days->empty()) co_return ok;

    ChangeList changes(Key::bucket_prefix(sensors_type, company));
    for (const Found& day : *days) {
      CO_TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
      const auto key = parse_sensor_key(company, day.name);
      if (!key) continue;
      const Erase erase{{std::max(span.from, key->span.from), std::min(span.to, key->span.to)}, extent.generation + 1};
      const DayCopy copy{.facts = {.generation = erase.generation, .erases = {erase}}};
      changes.add(header_key(company, key->series, key->day), encode_tagged(Kind::sensor_day, copy));
    }
    if (changes.size() == 0) continue;
    const Write write{.quorums = quorums, .frees_space = true};
    CO_TRY(co_await replicate(coordinator, changes, write, attempts));
    begun = true;
  }
}

}  // namespace

Task<Status> Sensors::erase(const std::string& company, const SeriesName& series, TimeSpan span,
                            const Quorums& quorums) {
  const SeriesFilter filter = exact_filter(series);
  co_return co_await erase_days(coordinator_, company, filter, span, quorums);
}

Task<Status> Sensors::erase_matching(const std::string& company, const SeriesFilter& filter, TimeSpan span,
                                     const Quorums& quorums) {
  return erase_days(coordinator_, company, filter, span, quorums);
}

}  // namespace dendro
