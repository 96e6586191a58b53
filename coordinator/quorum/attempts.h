#pragma once

#include "vnode/shard.h"

namespace dendro {

// Decides whether a request tries again, and what its client is told if not.
class Attempts {
 public:
  explicit Attempts(Shard& shard) : shard_(shard), deadline_(shard.loop.now() + shard.timing.request) {}

  // Pauses and returns true if `failure` may pass: a ring change until the deadline, a failed node a few times.
  Task<bool> again(const Error& failure);
  // True once the pauses have grown longer than the nodes need to learn of a new epoch.
  bool dragging() const { return pause_ == shard_.timing.poll; }
  // True once a node has failed it. It then asks the sick nodes too.
  bool met_failure() const { return node_failures_ > 0; }
  bool may_ask(NodeId node) const {
    return shard_.peers.up(node) && (met_failure() || !shard_.peers.passed_over(node));
  }
  Duration begun() const { return deadline_ - shard_.timing.request; }
  bool expired() const { return shard_.loop.now() >= deadline_; }

  // From now on, some replica may hold the write.
  void mark_written() { written_ = true; }
  // For a further write of the request, which fails or succeeds by itself. It has the same deadline.
  Attempts for_another_key() const {
    Attempts other = *this;
    other.written_ = false;
    return other;
  }
  Error verdict(Error failure) const;

 private:
  Shard& shard_;
  Duration deadline_;
  Duration pause_ = std::chrono::milliseconds(1);
  std::size_t node_failures_ = 0;
  bool written_ = false;
};

// True for a failure of one node, which another might not have.
bool is_node_failure(const Error& failure);

}  // namespace dendro
