#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "net/client/client.h"

namespace dendro {

// Has a few uploads under way at once, one on each client, and starts them in the order in which they are handed over.
// Two that overlap are never under way together, so the cluster sees those in that order. For one thread at a time.
//
// An Upload has `bool overlaps(const Upload&) const`, and `Status post(Client&)`, which runs on a thread of the pool
// and keeps the answer. `land` is then given the upload, inside a later call of send() or drain().
template <class Upload>
class UploadPool {
 public:
  UploadPool(std::vector<Client> clients, std::function<Status(Upload&)> land)
      : clients_(std::move(clients)), land_(std::move(land)) {
    for (Client& client : clients_) threads_.emplace_back([this, &client] { work(client); });
  }
  UploadPool(const UploadPool&) = delete;
  UploadPool& operator=(const UploadPool&) = delete;
  ~UploadPool() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  // Waits for room. Fails once any upload has, and no more are started then.
  Status send(Upload upload) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.size() < clients_.size(); });
    land_answered();
    if (outcome_) waiting_.push_back(std::move(upload));
    changed_.notify_all();
    return outcome_;
  }

  // Waits for all that were handed over, and lands those that were answered, even if others failed.
  Status drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty() && under_way_.empty(); });
    land_answered();
    return outcome_;
  }

 private:
  bool can_start() const {
    return !waiting_.empty() &&
           std::ranges::none_of(under_way_, [&](const Upload& other) { return waiting_.front().overlaps(other); });
  }

  void work(Client& client) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopping_ || can_start(); });
      if (stopping_) return;
      const auto upload = waiting_.begin();
      under_way_.splice(under_way_.end(), waiting_, upload);
      changed_.notify_all();
      lock.unlock();
      const Status posted = upload->post(client);
      lock.lock();
      if (posted) {
        answered_.splice(answered_.end(), under_way_, upload);
      } else {
        under_way_.erase(upload);
      }
      note(posted);
      changed_.notify_all();
    }
  }

  void land_answered() {
    for (; !answered_.empty(); answered_.pop_front()) note(land_(answered_.front()));
  }

  void note(const Status& status) {
    if (status || !outcome_) return;
    outcome_ = status;
    waiting_.clear();
  }

  std::vector<Client> clients_;
  std::function<Status(Upload&)> land_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Upload> waiting_;
  std::list<Upload> under_way_;
  std::list<Upload> answered_;
  Status outcome_ = ok;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;  // Last, as they use the rest.
};

}  // namespace dendro
