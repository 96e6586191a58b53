#include "storage/engine/compaction_gate.h"

#include <utility>

namespace dendro {

void CompactionGate::start_waiting_work() {
  if (!waiting_ || shut_ || barred_) return;
  ++under_way_;
  std::exchange(waiting_, nullptr)();
}

void CompactionGate::pass(std::function<void()> start) {
  const std::scoped_lock lock(mutex_);
  waiting_ = std::move(start);
  start_waiting_work();
}

void CompactionGate::leave() {
  const std::scoped_lock lock(mutex_);
  --under_way_;
  left_.notify_all();
}

void CompactionGate::shut() {
  const std::scoped_lock lock(mutex_);
  shut_ = true;
}

void CompactionGate::open() {
  const std::scoped_lock lock(mutex_);
  shut_ = false;
  start_waiting_work();
}

void CompactionGate::bar() {
  std::unique_lock lock(mutex_);
  barred_ = true;
  left_.wait(lock, [&] { return under_way_ == 0; });
}

void CompactionGate::unbar() {
  const std::scoped_lock lock(mutex_);
  shut_ = barred_ = false;
  start_waiting_work();
}

}  // namespace dendro
