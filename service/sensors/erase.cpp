#include "service/sensors/erase.h"

#include "base/text.h"
#include "coordinator/operations/drops.h"
#include "coordinator/operations/steps.h"
#include "coordinator/sensors/descriptions.h"
#include "formats/text/time_text.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/readings.h"

namespace dendro::service {
namespace {

Task<Status> check_not_dropped(Coordinator& cluster, BucketId owner) {
  CO_TRY_ASSIGN(const bool in_use, co_await is_in_use(cluster, owner));
  if (in_use || dropped_buckets(cluster.topology()->document(), owner).empty()) co_return ok;
  co_return error(Errc::conflict,
                  "{} has been dropped: undo that first, or purge all of it with `company drop --purge`",
                  describe_owner(owner));
}

// Takes the descriptions from those of the series that have no readings left.
Task<Status> forget_descriptions(Session& session, const Descriptions& descriptions, SensorQuery selection,
                                 const SeriesCounts& erased, StepLog& log) {
  std::vector<SeriesName> names;
  for (const auto& [series, count] : erased) names.push_back(series);
  CO_TRY_ASSIGN(const std::vector<Description> held, co_await descriptions.read(names));
  if (std::ranges::all_of(held, &std::string::empty, &Description::line_name)) co_return ok;
  selection.span = all_time;
  auto left = co_await count_readings(session, std::move(selection));
  if (!left && left.error().code != Errc::not_found) co_return left.error();
  std::vector<DescriptionChange> changes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!left || !std::ranges::binary_search(*left, names[i], std::less(), &SeriesCounts::value_type::first))
      changes.push_back({names[i], held[i], {}});
  }
  co_return co_await descriptions.change(std::move(changes), &log);
}

}  // namespace

Task<Result<SeriesCounts>> count_readings(Session& session, SensorQuery query) {
  query.grid = Grid{0, Grid::all_months};
  query.include_invalid = query.include_expired = true;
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

std::uint64_t total_of(const SeriesCounts& counts) {
  std::uint64_t total = 0;
  for (const auto& [series, count] : counts) total += count;
  return total;
}

std::string describe_selection(const SeriesFilter& filter, TimeSpan span) {
  std::vector<std::string> parts;
  for (const std::string& serial : filter.serials) parts.push_back(fmt::format("serial \"{}\"", serial));
  for (const std::string& channel : filter.channels) parts.push_back(fmt::format("channel \"{}\"", channel));
  if (!span.covers(all_time)) parts.push_back(fmt::format("from {} to {}", time_text(span.from), time_text(span.to)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Task<Result<ErasedReadings>> erase_readings(Session& session, SensorQuery selection, const OperationOptions& options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, selection.company));
  CO_TRY(authorize_removal(session, Resource::company(selection.company)));
  AuditHead head{.action = "erase",
                 .detail = describe_selection(selection.filter, selection.span),
                 .reversal = {UndoMethod::By::steps}};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(selection.company), std::move(head), options,
                                                  {selection.quorums}));
  auto counts = co_await count_readings(session, selection);
  // A purge may follow the erase of all that a series had.
  if (!counts && counts.error().code == Errc::not_found && options.purge) {
    CO_TRY(co_await check_not_dropped(*cluster, company_owner(selection.company)));
    counts = SeriesCounts();
  }
  CO_TRY(counts);
  const BucketId bucket = company_bucket(*cluster, selection.company);
  const DaySelection days{bucket.name, selection.filter, selection.span, selection.quorums};
  // Without steps the count will do, and the readings need not be read.
  const Effect counted{.erased = total_of(*counts)};
  if (!log.keeps_steps()) CO_TRY(co_await log.note(bucket, counted));
  if (!log.dry_run()) CO_TRY(co_await erase_days(*cluster, days, log.keeps_steps() ? &log : nullptr));
  const Descriptions descriptions(*cluster, bucket.name, selection.quorums);
  if (!log.dry_run()) CO_TRY(co_await forget_descriptions(session, descriptions, selection, *counts, log));
  if (log.purges()) CO_TRY(co_await purge_readings(*cluster, days));
  Companies companies(*cluster);
  // Failing that, the job of retention does it later.
  if (!log.dry_run()) static_cast<void>(co_await companies.recount_holds(selection.company));
  CO_TRY_ASSIGN(const OperationOutcome operation, co_await log.finish(bucket));
  co_return ErasedReadings{std::move(*counts), operation};
}

Task<Status> purge_readings(Coordinator& cluster, const std::string& bucket, ReadingsPurge purge) {
  const StepRewrite rewrite = [&purge](std::string_view step) { return purge.rewrite(step); };
  const BucketId company{std::string(sensors_type), bucket};
  if (!purge.empty()) CO_TRY(co_await rewrite_steps(cluster, company, rewrite));
  co_return ok;
}

Task<Status> purge_readings(Coordinator& cluster, const DaySelection& selection) {
  ReadingsPurge purge;
  purge.add(selection.filter, selection.span);
  return purge_readings(cluster, selection.bucket, std::move(purge));
}

Task<Status> purge_expired(Coordinator& cluster, const std::string& bucket, const Company& company) {
  if (!company.kept_from) co_return ok;
  const DaySelection expired{.bucket = bucket, .span = {all_time.from, *company.kept_from}};
  CO_TRY(co_await erase_days(cluster, expired, nullptr));
  co_return co_await purge_readings(cluster, expired);
}

}  // namespace dendro::service
