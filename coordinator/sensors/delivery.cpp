#include "coordinator/sensors/delivery.h"

#include "storage/sensor/chunk.h"
#include "storage/sensor/run.h"

namespace dendro {

Result<TimeSpan> deliveries_of_part(const SeriesName& series, const DayFacts& facts, std::string_view part,
                                    std::vector<Delivery>& deliveries) {
  thread_local Run run;
  TRY(unpack_run(part, run, limits::chunk_readings));
  TRY_ASSIGN(const auto packed, decode<PackedRun>(part, "part of a sensor day"));
  for (std::size_t begin = 0, end = 0; begin < run.size(); begin = end) {
    end = run.find(facts.next_unit_change(run.time(begin)));
    const bool provisional = run.marks[begin].provisional;
    run.marks.for_each(begin, end, [&](std::size_t from, std::size_t /*to*/, const Mark& mark) {
      if (mark.provisional != provisional) end = std::min(end, from);
    });
    std::string chunk = end - begin == run.size() ? std::string(packed.chunk) : pack_chunk(run.readings, begin, end);
    deliveries.push_back({.series = series,
                          .unit = std::string(facts.unit_at(run.time(begin))),
                          .interval = facts.declared_interval(),
                          .chunk = std::move(chunk),
                          .superseded = facts.superseded_within(all_time),
                          .provisional = provisional});
    for (std::size_t i = begin; i < end && !packed.formers.empty(); ++i)
      deliveries.back().formers.push_back(run.marks[i].former);
  }
  return run.span();
}

}  // namespace dendro
