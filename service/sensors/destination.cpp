#include "service/sensors/destination.h"

#include "base/bounded.h"
#include "base/text.h"
#include "service/failures.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/ingest.h"
#include "storage/sensor/chunk.h"

namespace dendro::service {
namespace {

constexpr std::size_t erases_at_once = 16;

bool has_tag_with(std::string_view line_name, std::string_view value) {
  return std::ranges::count(tags_in(line_name), value, &Tags::value_type::second) > 0;
}

}  // namespace

Task<Result<WriteReport>> Destination::store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures) {
  LineReview review(cluster, company, quorums, &log);
  CO_TRY_ASSIGN(std::string notice, co_await keep_strangers_apart(deliveries, review));
  if (log.purges()) note_purged(deliveries, erasures);
  CO_TRY_ASSIGN(WriteReport written,
                co_await Sensors(cluster).write(company, std::move(deliveries), quorums, on_conflict, &log));
  CO_TRY(co_await review.keep());
  written.notice = std::move(notice);
  hide_stored_values(session, company, written);
  const auto erase_one = [this](const Erasure& erasure) { return erase(erasure); };
  const Status erased = co_await run_bounded(session.scope(), erasures, erases_at_once, erase_one);
  if (!erased && is_cluster_failure(erased.error()))
    co_return error(Errc::unknown, "{}; some series may have been erased", erased.error().message);
  CO_TRY(erased);
  co_return written;
}

Task<Result<std::string>> Destination::keep_strangers_apart(std::vector<Delivery>& deliveries, LineReview& review) {
  std::string notice;
  if (std::ranges::all_of(deliveries, &std::string::empty, &Delivery::line_name)) co_return notice;
  std::vector<Delivery*> sighted;
  std::vector<Sighting> sightings;
  co_await session.compute([&] {
    Readings readings;
    for (Delivery& delivery : deliveries) {
      const auto& [serial, channel] = delivery.series;
      // The write refuses one that is malformed.
      if (delivery.line_name.empty() || !check_sensor_name("serial", serial) ||
          !check_sensor_name("channel", channel) || !unpack_chunk(delivery.chunk, readings))
        continue;
      sighted.push_back(&delivery);
      sightings.push_back({serial, channel, delivery.line_name, readings.times.back()});
    }
    return ok;
  });
  CO_TRY_ASSIGN(const std::vector<bool> strangers, co_await review.find_strangers(sightings));
  for (std::size_t i = 0; i < strangers.size(); ++i) {
    if (!strangers[i]) continue;
    if (notice.empty()) notice = stranger_notice(sightings[i]);
    // The serial was given for the file, so the lines of other loggers may have the same name.
    if (!has_tag_with(sightings[i].line_name, sightings[i].serial))
      co_return error(Errc::invalid,
                      "another measurement than that of {} gives the channel {} of {}: put the measurement into the "
                      "channels' names with `--tag-column _measurement`",
                      in_quotes(sightings[i].line_name), in_quotes(sightings[i].channel),
                      in_quotes(sightings[i].serial));
    // The span's erasures name the serial, and would take the other measurement's readings.
    if (on_conflict == OnConflict::correct)
      co_return error(Errc::invalid,
                      "no span is replaced, as {}: put the measurement into the channels' names with `--tag-column "
                      "_measurement`, or replace readings without a span",
                      notice);
    sighted[i]->series.serial = sighted[i]->line_name;
  }
  co_return notice;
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
