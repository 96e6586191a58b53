#pragma once

#include <atomic>

#include "formats/input/shipment.h"
#include "tools/cli/client_operation.h"
#include "tools/cli/upload_pool.h"

namespace dendro {

// Posts shipments. Of two readings at one instant, the one that is handed over first is the one that is stored.
class Shipper {
 public:
  Shipper(std::vector<Client> clients, std::string target, ClientOperation& operation);

  // As for UploadPool.
  Status send(Shipment shipment) { return pool_.send({&target_, &operation_, std::move(shipment), {}}); }
  // Adds what became of the shipments to `report`, even if some failed.
  Status drain(IngestReport& report);
  // The readings that the cluster has answered for. Any thread may call.
  std::uint64_t answered() const { return answered_; }

 private:
  struct Upload {
    const std::string* target;
    ClientOperation* operation;
    Shipment shipment;
    IngestReport written;

    bool overlaps(const Upload& other) const { return shipment.overlaps(other.shipment); }
    Status post(Client& client);
  };

  Status land(Upload& upload);

  const std::string target_;
  ClientOperation& operation_;
  std::atomic<std::uint64_t> answered_ = 0;
  IngestReport report_;
  UploadPool<Upload> pool_;
};

}  // namespace dendro
