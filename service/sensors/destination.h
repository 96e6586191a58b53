#pragma once

#include "coordinator/sensors/line_review.h"
#include "formats/input/shipment.h"
#include "service/sensors/erase.h"

namespace dendro::service {

// About what a delivery takes on its way to the replicas, without its names and readings.
inline constexpr std::size_t delivery_bytes = limits::kib;

// Where one request's shipments go.
struct Destination {
  Session& session;
  Coordinator& cluster;
  std::string company;
  Quorums quorums;
  OnConflict on_conflict = OnConflict::refuse;
  OperationLog log;
  ReadingsPurge purged;

  Task<Result<WriteReport>> store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures);
  Task<Result<IngestReport>> store_and_explain(Shipment shipment);
  Task<Result<OperationOutcome>> finish();

 private:
  // Returns what to tell of the first, if there are any.
  Task<Result<std::string>> keep_strangers_apart(std::vector<Delivery>& deliveries, LineReview& review);
  Task<Status> erase(const Erasure& erasure);
  void note_purged(const std::vector<Delivery>& deliveries, std::span<const Erasure> erasures);
};

// Authorises the request, and begins its operation.
Result<Destination> destination_for(Session& session, std::string company, OnConflict on_conflict, bool replaces,
                                    const Quorums& quorums, const OperationOptions& options, std::string detail = {});

}  // namespace dendro::service
