#include "tools/sensors/shipper.h"

#include <algorithm>

namespace dendro {

Shipper::Shipper(std::vector<Client> clients, std::string target)
    : clients_(std::move(clients)), target_(std::move(target)) {
  for (Client& client : clients_) threads_.emplace_back([this, &client] { work(client); });
}

Shipper::~Shipper() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

Status Shipper::send(Shipment shipment) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.size() < clients_.size(); });
  if (outcome_) waiting_.push_back(std::move(shipment));
  changed_.notify_all();
  return outcome_;
}

Status Shipper::drain(IngestReport& report) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.empty() && under_way_.empty(); });
  report.add(std::exchange(report_, {}));
  return outcome_;
}

bool Shipper::can_start() const {
  return !waiting_.empty() &&
         std::ranges::none_of(under_way_, [&](const Shipment& other) { return waiting_.front().overlaps(other); });
}

void Shipper::work(Client& client) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || can_start(); });
    if (stopping_) return;
    const auto shipment = waiting_.begin();
    under_way_.splice(under_way_.end(), waiting_, shipment);
    changed_.notify_all();
    lock.unlock();
    Result<IngestReport> written = post(client, *shipment);
    lock.lock();
    under_way_.erase(shipment);
    if (written) {
      answered_ += written->stored + written->duplicates + written->conflicts;
      report_.add(std::move(*written));
    } else if (outcome_) {
      outcome_ = written.error();
      waiting_.clear();
    }
    changed_.notify_all();
  }
}

Result<IngestReport> Shipper::post(Client& client, const Shipment& shipment) const {
  const std::string body = encode_shipment(shipment);
  const std::string type(packed_type);
  TRY_ASSIGN(const Reply reply, client.send({"POST", target_, {{"Content-Type", type}, {"Accept", type}}, body}));
  if (reply.headers.find("Content-Type") != packed_type) return reply.failure();
  TRY_ASSIGN(const WriteReport written, decode_write_report(reply.body));
  return shipment.explain(written);
}

}  // namespace dendro
