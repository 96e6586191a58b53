#include "service/sensors/erase.h"

#include "base/bounded.h"
#include "service/sensors/companies.h"
#include "service/sensors/readings.h"

namespace dendro::service {
namespace {

constexpr std::size_t erases_at_once = 16;

Task<Result<std::map<SeriesName, std::uint64_t>>> count_readings(Session& session, SensorQuery query) {
  query.grid = Grid{0, Grid::all_months};
  CO_TRY_ASSIGN(const std::unique_ptr<QueryStream> stream, co_await query_readings(session, std::move(query)));
  std::map<SeriesName, std::uint64_t> counts;
  while (true) {
    CO_TRY_ASSIGN(const std::vector<QueryPiece> pieces, co_await stream->next());
    if (pieces.empty()) co_return counts;
    for (const QueryPiece& piece : pieces) {
      for (const Bucket& bucket : piece.buckets) counts[piece.series] += bucket.summary.count;
    }
  }
}

}  // namespace

Task<Result<std::map<SeriesName, std::uint64_t>>> erase_readings(Session& session, SensorQuery selection,
                                                                 bool dry_run) {
  CO_TRY(authorize_company(session, Right::write, selection.company));
  CO_TRY_ASSIGN(auto counts, co_await count_readings(session, selection));
  std::vector<Erasure> erasures;
  for (const auto& [series, count] : counts) erasures.push_back({series, selection.span});
  if (!dry_run) CO_TRY(co_await erase_spans(session, selection.company, erasures, selection.quorums));
  co_return counts;
}

Task<Status> erase_spans(Session& session, const std::string& company, std::span<const Erasure> erasures,
                         const Quorums& quorums) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  Sensors sensors(*cluster);
  const auto erase = [&](const Erasure& each) { return sensors.erase(company, each.series, each.span, quorums); };
  Status outcome = co_await run_bounded(session.scope(), erasures, erases_at_once, erase);
  if (outcome || erasures.size() == 1 || outcome.error().code == Errc::invalid) co_return outcome;
  co_return error(Errc::unknown, "{}; some series may have been erased", outcome.error().message);
}

}  // namespace dendro::service
