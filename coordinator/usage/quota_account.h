#pragma once

#include <optional>

#include "base/await.h"
#include "coordinator/usage/usage.h"

namespace dendro {

// What one loop knows of the usage of one owner that has a quota.
struct QuotaAccount {
  explicit QuotaAccount(Loop& loop) : turnstile(loop) {}

  Turnstile turnstile;  // For measuring.
  std::optional<Duration> measured_at;
  Quota quota;  // As it was then.
  OwnerUsage usage;
  // What the loop has let in since.
  std::uint64_t bytes_since = 0;
  std::uint64_t items_since = 0;
};

}  // namespace dendro
