#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/limits_service.h"
#include "base/result.h"

namespace dendro {

// A request's share of limits::buffered_values_bytes, which it holds until it is destroyed. Each call fails with
// Errc::unavailable if the node has no room, or if the caller's token would hold more than half. What is small always
// fits, so that large requests cannot crowd it out: the number of connections bounds those.
class MemoryShare {
 public:
  // Uploads leave a quarter to the writers of objects.
  static constexpr std::size_t uploads_bytes = limits::buffered_values_bytes / 4 * 3;
  static constexpr std::size_t work_bytes_max = limits::buffered_values_bytes / 2 / 3;

  // The counts are of all loops. `of_token` is null for a caller without a token. Both must outlast the share.
  MemoryShare(std::atomic<std::size_t>& of_node, std::atomic<std::size_t>* of_token)
      : of_node_(of_node), of_token_(of_token) {}
  MemoryShare(MemoryShare&& other) noexcept
      : of_node_(other.of_node_), of_token_(other.of_token_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryShare& operator=(MemoryShare&&) = delete;
  ~MemoryShare();

  bool held() const { return bytes_ > 0; }
  Status grow_to(std::size_t bytes, std::size_t node_max = limits::buffered_values_bytes);
  // For what a request unfolds into, which may be far more than came. It counts as no more than lets three such
  // requests of a token run at once, so none is refused for its own size.
  Status grow_for_work(std::size_t bytes) { return grow_to(std::min(bytes, work_bytes_max)); }
  // For work that no connection waits for, and that must therefore count however small it is.
  Status hold_anyway() { return grow_to(limits::inline_value_bytes + 1); }

 private:
  std::atomic<std::size_t>& of_node_;
  std::atomic<std::size_t>* of_token_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
