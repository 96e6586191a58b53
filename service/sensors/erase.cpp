#include "service/sensors/erase.h"

#include "base/bounded.h"
#include "service/sensors/companies.h"
#include "service/sensors/readings.h"

namespace dendro::service {
namespace {

constexpr std::size_t erases_at_once = 16;

Task<Result<SeriesCounts>> count_readings(Session& session, SensorQuery query) {
  query.grid = Grid{0, Grid::all_months};
  CO_TRY_ASSIGN(const std::unique_ptr<QueryStream> stream, co_await query_readings(session, std::move(query)));
  SeriesCounts counts;
  for (std::size_t bytes = 0;;) {
    CO_TRY_ASSIGN(const std::vector<QueryPiece> pieces, co_await stream->next());
    if (pieces.empty()) break;
    for (const QueryPiece& piece : pieces) {
      if (counts.empty() || counts.back().first != piece.series) {
        counts.emplace_back(piece.series, 0);
        bytes += sizeof(counts.back()) + piece.series.serial.size() + piece.series.channel.size();
      }
      for (const Bucket& bucket : piece.buckets) counts.back().second += bucket.summary.count;
    }
    CO_TRY(session.output().grow_for_work(bytes));
  }
  co_await session.compute([&] {
    std::sort(counts.begin(), counts.end());
    return ok;
  });
  co_return counts;
}

}  // namespace

Task<Result<SeriesCounts>> erase_readings(Session& session, SensorQuery selection, bool dry_run) {
  CO_TRY(authorize_company(session, Right::write, selection.company));
  CO_TRY_ASSIGN(auto counts, co_await count_readings(session, selection));
  std::vector<Erasure> erasures;
  for (std::size_t next = 0; !dry_run && next < counts.size(); erasures.clear()) {
    const bool begun = next > 0;
    for (; next < counts.size() && erasures.size() < limits::listed_series; ++next)
      erasures.push_back({counts[next].first, selection.span});
    const Status erased = co_await erase_spans(session, selection.company, erasures, selection.quorums);
    if (!erased) co_return Error{begun ? Errc::unknown : erased.error().code, erased.error().message};
  }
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
