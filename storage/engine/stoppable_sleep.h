#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace dendro {

// False if it was stopped.
inline bool sleep_unless_stopped(const std::stop_token& stop, std::chrono::nanoseconds pause) {
  std::mutex unshared;
  std::unique_lock idle(unshared);
  return !std::condition_variable_any().wait_for(idle, stop, pause, [&] { return stop.stop_requested(); });
}

}  // namespace dendro
