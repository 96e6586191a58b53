#include "coordinator/quorum/attempts.h"

namespace dendro {
namespace {

constexpr std::size_t node_failures_max = 3;

}  // namespace

bool is_node_failure(const Error& failure) {
  const Errc code = failure.code;
  return code == Errc::unavailable || code == Errc::unknown || code == Errc::storage || code == Errc::corrupt;
}

Task<bool> Attempts::again(const Error& failure) {
  const bool passing =
      failure.code == Errc::stale_epoch || (is_node_failure(failure) && ++node_failures_ <= node_failures_max);
  if (!passing) co_return false;
  co_await sleep(shard_.loop, pause_);
  pause_ = std::min(2 * pause_, shard_.timing.poll);
  co_return !expired();
}

Error Attempts::verdict(Error failure) const {
  if (written_) {
    failure.code = Errc::unknown;
  } else if (is_node_failure(failure) || failure.code == Errc::stale_epoch || failure.code == Errc::not_a_member) {
    failure.code = Errc::unavailable;
  }
  return failure;
}

}  // namespace dendro
