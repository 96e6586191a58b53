#pragma once

#include "base/result.h"

namespace dendro {

// True for a failure of the cluster, as opposed to a mistake of the caller. A call that stops for one after it has
// changed something must report Errc::unknown, as a client would take any other for a refusal of the whole.
inline bool is_cluster_failure(const Error& failure) {
  switch (failure.code) {
    case Errc::invalid:
    case Errc::forbidden:
    case Errc::not_found:
    case Errc::conflict:
    case Errc::too_large:
    case Errc::too_new:
      return false;
    case Errc::unavailable:
    case Errc::unknown:
    case Errc::stale_epoch:
    case Errc::storage:
    case Errc::not_a_member:
    case Errc::corrupt:
      break;
  }
  return true;
}

}  // namespace dendro
