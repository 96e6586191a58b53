#pragma once

#include <chrono>

#include "base/runtime.h"

namespace dendro {

// Every delay in the protocols.
struct Timing {
  // Calls are checked for their deadlines, and peers for silence, this often.
  Duration tick = std::chrono::milliseconds(100);
  Duration ping_every = std::chrono::milliseconds(400);
  Duration down_after = std::chrono::seconds(2);
  // A disk or a link that takes `slow`, and several times what the others take, is sick once that has lasted for
  // `sick_after`. So is a disk that takes `stalled`, whatever the others do. See vnode/triage.h.
  Duration slow = std::chrono::milliseconds(50);
  Duration stalled = std::chrono::seconds(1);
  Duration sick_after = std::chrono::seconds(1);
  Duration well_after = std::chrono::seconds(2);  // Twice as long after each relapse.
  // Long, as a node that is dead or sick is noticed sooner.
  Duration call = std::chrono::seconds(10);
  Duration pull = std::chrono::seconds(60);
  // A client's request makes no new attempt after this long. Reaping relies on it.
  Duration request = std::chrono::seconds(15);
  Duration join = std::chrono::seconds(5);
  Duration poll = std::chrono::milliseconds(100);  // Between rounds of background work that is under way or stuck.
  Duration anti_entropy = std::chrono::seconds(10);
  Duration checkpoint = std::chrono::minutes(10);
  Duration scrub = std::chrono::minutes(1);  // The least rest between two passes.
  Duration reap = std::chrono::minutes(10);

  // When a background job counts as overdue: after failing for this long, or in a round of this length.
  Duration job_overdue = std::chrono::minutes(10);
  Duration job_stuck = std::chrono::hours(24);
};

}  // namespace dendro
