#include "service/sensors/readings.h"

#include "base/limits_input.h"
#include "service/sensors/companies.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/series_key.h"

namespace dendro::service {
namespace {

Status append_readings(const std::vector<QueryPiece>& pieces, Readings& all) {
  Readings some;
  for (const QueryPiece& piece : pieces) {
    TRY(unpack_chunk(piece.chunk, some, limits::slice_readings));
    if (all.size() + some.size() > limits::slice_readings) {
      return error(Errc::too_large, "this key holds more than {} readings: query them at /sensors/{{company}}/readings",
                   limits::slice_readings);
    }
    for (std::size_t i = 0; i < some.size(); ++i) all.push_back(some.times[i], some.values[i], some.flags[i]);
  }
  return ok;
}

Task<Result<Readings>> read_span(Session& session, const std::string& company, const SensorKey& key,
                                 const Quorums& quorums) {
  SensorQuery query{.company = company,
                    .filter = exact_filter(key.series),
                    .span = key.span,
                    .include_invalid = true,
                    .quorums = quorums};
  CO_TRY_ASSIGN(const std::unique_ptr<QueryStream> stream, co_await query_readings(session, std::move(query)));
  Readings readings;
  while (true) {
    CO_TRY_ASSIGN(const std::vector<QueryPiece> pieces, co_await stream->next());
    if (pieces.empty()) co_return readings;
    const auto append = [&] { return append_readings(pieces, readings); };
    CO_TRY(co_await session.compute(append));
    CO_TRY(session.output().grow_for_work(readings.size() * sizeof(Nanos) * 3));
  }
}

struct CountedTags final : SensorStream<TagCount> {
  Task<Result<std::vector<TagCount>>> next() override {
    std::vector<TagCount> page;
    for (; !counts.empty() && page.size() < limits::listed_series; counts.erase(counts.begin())) {
      const auto& [tag, series] = *counts.begin();
      page.push_back({tag.first, tag.second, series});
    }
    co_return page;
  }

  std::map<std::pair<std::string, std::string>, std::uint64_t> counts;
};

// The work of each of these calls grows with the data, so each takes a turn.
Task<Result<Sensors>> begin_reading(Session& session, const std::string& company) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::read, company));
  CO_TRY(co_await session.take_turn());
  co_return Sensors(*cluster);
}

}  // namespace

Task<Result<std::unique_ptr<QueryStream>>> query_readings(Session& session, SensorQuery query) {
  CO_TRY_ASSIGN(Sensors sensors, co_await begin_reading(session, query.company));
  query.abandoned = session.abandonment();
  co_return co_await sensors.query(std::move(query));
}

Task<Result<std::unique_ptr<SeriesStream>>> list_series(Session& session, const SensorQuery& query) {
  CO_TRY_ASSIGN(Sensors sensors, co_await begin_reading(session, query.company));
  co_return co_await sensors.series(query);
}

Task<Result<std::unique_ptr<SensorStream<TagCount>>>> list_tags(Session& session, const SensorQuery& query) {
  constexpr std::size_t entry_bytes = 128;
  CO_TRY_ASSIGN(const auto series, co_await list_series(session, query));
  auto counted = std::make_unique<CountedTags>();
  for (std::size_t bytes = 0;;) {
    CO_TRY_ASSIGN(const std::vector<SeriesInfo> page, co_await series->next());
    if (page.empty()) co_return std::unique_ptr<SensorStream<TagCount>>(std::move(counted));
    for (const SeriesInfo& info : page) {
      for (const auto& [key, value] : info.tags.empty() ? tags_in(info.series.serial) : info.tags)
        bytes += counted->counts[{key, value}]++ == 0 ? entry_bytes + key.size() + value.size() : 0;
    }
    CO_TRY(session.output().grow_for_work(bytes));
  }
}

Task<Result<std::unique_ptr<QueryStream>>> latest_readings(Session& session, const SensorQuery& query) {
  CO_TRY_ASSIGN(Sensors sensors, co_await begin_reading(session, query.company));
  co_return co_await sensors.latest(query);
}

Task<Result<SensorValue>> read_sensor_key(Session& session, const std::string& company, std::string_view name,
                                          const Quorums& quorums) {
  CO_TRY_ASSIGN(Sensors sensors, co_await begin_reading(session, company));
  const Error absent = error(Errc::not_found, "not found");
  const auto key = parse_sensor_key(company, name);
  if (!key) co_return absent;
  CO_TRY_ASSIGN(DayHeader header, co_await sensors.header(company, key->series, key->day, quorums));
  if (header.hours.empty() || (key->interval != 0 && key->interval != header.interval)) co_return absent;
  if (key->interval == 0) co_return SensorValue{key->series, std::move(header)};
  CO_TRY_ASSIGN(Readings readings, co_await read_span(session, company, *key, quorums));
  if (readings.empty()) co_return absent;
  co_return SensorValue{key->series, std::move(readings)};
}

}  // namespace dendro::service
