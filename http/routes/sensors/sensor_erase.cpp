#include <map>

#include "base/await.h"
#include "base/bounded.h"
#include "formats/text/json_writer.h"
#include "formats/text/time_text.h"
#include "http/routes/sensors/sensor_routes.h"

namespace dendro {
namespace {

constexpr std::size_t erases_at_once = 16;

Task<Result<std::map<SeriesName, std::uint64_t>>> count_readings(Context& context, SensorQuery query) {
  query.grid = Grid{0, Grid::all_months};
  CO_TRY_ASSIGN(const std::unique_ptr<QueryStream> stream, co_await context.sensors.query(std::move(query)));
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

Task<Status> erase_all(Context& context, const std::string& company, std::span<const Erasure> erasures,
                       const Quorums& quorums) {
  const auto erase = [&](const Erasure& each) {
    return context.sensors.erase(company, each.series, each.span, quorums);
  };
  Status outcome = co_await run_bounded(context.scope, erasures, erases_at_once, erase);
  if (outcome || erasures.size() == 1 || outcome.error().code == Errc::invalid) co_return outcome;
  co_return error(Errc::unknown, "{}; some series may have been erased", outcome.error().message);
}

Task<Status> delete_readings(Context& context) {
  CO_TRY_ASSIGN(const QueryOptions options, co_await parse_selection(context, parse_erase_options));
  const SensorQuery& wanted = options.query;
  // The reply lists series and counts their readings.
  CO_TRY(context.caller->require(Right::read, Resource::company(wanted.company)));
  CO_TRY_ASSIGN(const auto counts, co_await count_readings(context, wanted));
  std::vector<Erasure> erasures;
  std::uint64_t total = 0;
  std::string list;
  for (const auto& [series, count] : counts) {
    erasures.push_back({series, wanted.span});
    total += count;
    list += fmt::format(R"({}{{"serial":{},"channel":{},"count":{}}})", list.empty() ? "" : ",",
                        json_string(series.serial), json_string(series.channel), count);
  }
  if (!options.dry_run) CO_TRY(co_await erase_all(context, wanted.company, erasures, wanted.quorums));
  context.exchange.respond(
      200, json_type,
      fmt::format(R"({{"erased":{},"dry_run":{},"from":"{}","to":"{}","series":[{}]}})"
                  "\n",
                  total, options.dry_run, time_text(wanted.span.from), time_text(wanted.span.to), list));
  co_return ok;
}

}  // namespace dendro
