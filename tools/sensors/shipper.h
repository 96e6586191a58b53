#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "formats/input/shipment.h"
#include "net/client/client.h"

namespace dendro {

// Posts shipments, one at a time on each of some clients. Two that overlap are never under way together, so that of
// two readings at one instant, the one handed over first is the one that is stored.
class Shipper {
 public:
  Shipper(std::vector<Client> clients, std::string target);
  Shipper(const Shipper&) = delete;
  Shipper& operator=(const Shipper&) = delete;
  ~Shipper();

  // Waits for room. Fails once any shipment has, and no more are sent then. For one thread at a time.
  Status send(Shipment shipment);
  // Waits for all that were handed over, and adds what became of them to `report`, even if some failed.
  Status drain(IngestReport& report);
  // The readings that the cluster has answered for.
  std::uint64_t answered() const { return answered_; }

 private:
  void work(Client& client);
  Result<IngestReport> post(Client& client, const Shipment& shipment) const;
  bool can_start() const;

  std::vector<Client> clients_;
  const std::string target_;
  std::atomic<std::uint64_t> answered_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Shipment> waiting_;
  std::list<Shipment> under_way_;
  IngestReport report_;
  Status outcome_ = ok;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace dendro
