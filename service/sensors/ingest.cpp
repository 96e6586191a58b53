#include "service/sensors/ingest.h"

#include <algorithm>

#include "service/sensors/companies.h"
#include "service/sensors/destination.h"
#include "service/upload.h"
#include "storage/sensor/chunk.h"

namespace dendro::service {
namespace {

// What a reading counts as, however small it is packed.
constexpr std::size_t packed_reading_bytes = 4;

// `first` is the index of its first delivery in the whole body.
Task<Status> store_part(Destination& to, Shipment part, std::size_t first, PackedReport& outcome) {
  if (auto* const report = std::get_if<IngestReport>(&outcome)) {
    CO_TRY_ASSIGN(IngestReport explained, co_await to.store_and_explain(std::move(part)));
    report->add(std::move(explained));
    co_return ok;
  }
  CO_TRY_ASSIGN(const WriteReport written, co_await to.store(part.release(), part.erasures));
  const auto add = [&] {
    std::get<WriteReportEncoder>(outcome).add(written, first);
    return ok;
  };
  if (written.conflicts.empty()) co_return add();
  co_await to.session.compute(add);
  co_return ok;
}

}  // namespace

Task<Result<PackedOutcome>> ingest_packed(Session& session, std::string company, OnConflict on_conflict, bool explain,
                                          const Quorums& quorums, const OperationOptions& operation) {
  CO_TRY(authorize_company(session, Right::write, company));
  UploadReader upload(session);
  std::string body;
  CO_TRY(co_await upload.read(body, limits::packed_body_bytes + 1, limits::packed_body_bytes));
  if (body.size() > limits::packed_body_bytes) {
    co_return error(Errc::too_large, "a body of packed chunks may have at most {} bytes", limits::packed_body_bytes);
  }
  CO_TRY_ASSIGN(Shipment shipment, co_await session.compute([&] { return decode_shipment(body); }));
  std::string().swap(body);
  std::vector<Delivery> deliveries = shipment.release();
  const bool replaces = on_conflict != OnConflict::refuse || !shipment.erasures.empty() ||
                        std::ranges::any_of(deliveries, [](const Delivery& each) { return each.replaces.has_value(); });
  CO_TRY_ASSIGN(Destination to,
                destination_for(session, std::move(company), on_conflict, replaces, quorums, operation));
  // Else it could ask what is stored, value by value, and leave no trace.
  if (operation.dry_run) CO_TRY(authorize_company(session, Right::read, to.company));
  std::size_t readings = 0;
  for (const Delivery& delivery : deliveries) readings += chunk_count(delivery.chunk);
  CO_TRY(upload.count_work(deliveries.size() * delivery_bytes + readings * packed_reading_bytes));
  std::vector<std::size_t> ends(1, deliveries.size());
  if (readings > limits::shipment_readings || deliveries.size() > limits::shipment_deliveries) {
    const auto divide = [&] { return Sensors::divide(to.company, deliveries, to.on_conflict); };
    CO_TRY_ASSIGN(ends, co_await session.compute(divide));
  }

  PackedReport outcome;
  if (explain) {
    outcome.emplace<IngestReport>();
  } else {
    outcome.emplace<WriteReportEncoder>();
  }
  for (std::size_t begin = 0; const std::size_t end : ends) {
    const auto some = std::span(deliveries).subspan(begin, end - begin);
    Shipment part(std::vector<Delivery>(std::make_move_iterator(some.begin()), std::make_move_iterator(some.end())));
    if (end == deliveries.size()) part.erasures = std::exchange(shipment.erasures, {});
    const Status stored = co_await store_part(to, std::move(part), begin, outcome);
    if (!stored && begin > 0)
      co_return error(Errc::unknown, "{}; some chunks were stored", stored.error().message)
          .because(stored.error().cause);
    CO_TRY(stored);
    begin = end;
  }
  CO_TRY_ASSIGN(const OperationOutcome done, co_await to.finish());
  co_return PackedOutcome{std::move(outcome), done};
}

void hide_stored_values(const Session& session, const std::string& company, WriteReport& written) {
  if (session.allows(Right::read, Resource::company(company))) return;
  for (Conflict& conflict : written.conflicts) {
    conflict.stored_value = std::numeric_limits<double>::quiet_NaN();
    conflict.stored_flags = 0;
  }
}

}  // namespace dendro::service
