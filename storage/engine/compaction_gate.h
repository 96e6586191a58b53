#pragma once

#include <functional>
#include <mutex>
#include <utility>

namespace dendro {

// Holds back the background work of one database, of which LevelDB asks for one piece at a time. Any thread may call.
class CompactionGate {
 public:
  // `start` runs now, or else when the gate opens.
  void pass(std::function<void()> start) {
    const std::scoped_lock lock(mutex_);
    if (!shut_) return start();
    waiting_ = std::move(start);
  }

  void shut() {
    const std::scoped_lock lock(mutex_);
    shut_ = true;
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    shut_ = false;
    if (waiting_) std::exchange(waiting_, nullptr)();
  }

 private:
  std::mutex mutex_;
  bool shut_ = false;
  std::function<void()> waiting_;
};

}  // namespace dendro
