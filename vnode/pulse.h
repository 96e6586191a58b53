#pragma once

#include <optional>

#include "base/msgpack.h"

namespace dendro {

// What a node knows of its own state.
struct Symptoms {
  // See DiskCondition. In microseconds.
  std::uint64_t sync_delay = 0;
  std::uint64_t read_delay = 0;
  bool nearly_full = false;
  bool failing = false;
  bool rebuilding = false;
  DENDRO_FIELDS(sync_delay, read_delay, nearly_full, failing, rebuilding)
};

// The answer to a ping. A release of the first format level answers with no bytes, and reads neither this nor the ping.
struct Pulse {
  Symptoms symptoms;
  bool finds_caller_slow = false;
  std::int64_t own_clock = 0;
  std::optional<std::int64_t> cluster_time;  // If it is sure of that.
  std::uint64_t epoch = 0;
  Level level = first_level;
  // The ping's own bytes. They are many if the caller wants to know whether a slow link carries them in good time.
  std::string_view padding;
  DENDRO_FIELDS(symptoms, finds_caller_slow, own_clock, cluster_time, epoch, level, padding)
};

}  // namespace dendro
