#include "service/sensors/destination.h"

#include "base/bounded.h"
#include "service/failures.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/ingest.h"
#include "storage/sensor/chunk.h"

namespace dendro::service {
namespace {

constexpr std::size_t erases_at_once = 16;

}  // namespace

Task<Result<WriteReport>> Destination::store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures) {
  if (log.purges()) note_purged(deliveries, erasures);
  CO_TRY_ASSIGN(WriteReport written,
                co_await Sensors(cluster).write(company, std::move(deliveries), quorums, on_conflict, &log));
  hide_stored_values(session, company, written);
  const auto erase_one = [this](const Erasure& erasure) { return erase(erasure); };
  const Status erased = co_await run_bounded(session.scope(), erasures, erases_at_once, erase_one);
  if (!erased && is_cluster_failure(erased.error()))
    co_return error(Errc::unknown, "{}; some series may have been erased", erased.error().message);
  CO_TRY(erased);
  co_return written;
}

Task<Status> Destination::erase(const Erasure& erasure) {
  const DaySelection days{company_bucket(cluster, company).name, exact_filter(erasure.series), erasure.span, quorums,
                          on_conflict == OnConflict::correct};
  co_return co_await erase_days(cluster, days, &log);
}

void Destination::note_purged(const std::vector<Delivery>& deliveries, std::span<const Erasure> erasures) {
  for (const Erasure& erasure : erasures) purged.add(erasure.series, erasure.span);
  Readings readings;
  for (const Delivery& delivery : deliveries) {
    if (delivery.replaces) purged.add(delivery.series, *delivery.replaces);
    if (on_conflict == OnConflict::replace && unpack_chunk(delivery.chunk, readings))
      purged.add(delivery.series, {readings.times.front(), readings.times.back() + 1});
  }
}

Task<Result<OperationOutcome>> Destination::finish() {
  const BucketId bucket = company_bucket(cluster, company);
  CO_TRY(co_await purge_readings(cluster, bucket.name, std::move(purged)));
  co_return co_await log.finish(bucket);
}

Task<Result<IngestReport>> Destination::store_and_explain(Shipment shipment) {
  CO_TRY_ASSIGN(const WriteReport written, co_await store(shipment.deliveries(), shipment.erasures));
  if (written.conflicts.empty() && written.expired == 0) co_return shipment.explain(written);
  co_return co_await session.compute([&] { return shipment.explain(written); });
}

Result<Destination> destination_for(Session& session, std::string company, OnConflict on_conflict, bool replaces,
                                    const Quorums& quorums, const OperationOptions& options, std::string detail) {
  TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  if (replaces) TRY(authorize_removal(session, Resource::company(company)));
  AuditHead head{
      .action = replaces ? "replace" : "ingest", .detail = std::move(detail), .reversal = {UndoMethod::By::steps}};
  TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(company), std::move(head), options,
                                               {.quorums = quorums, .routine = !replaces}));
  return Destination{session, *cluster, std::move(company), quorums, on_conflict, std::move(log)};
}

}  // namespace dendro::service
