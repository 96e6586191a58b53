#pragma once

#include <cstdint>
#include <string_view>

namespace dendro {

// How one of the background jobs is doing.
struct JobReport {
  std::string_view name;
  std::int64_t last_success = 0;  // In nanoseconds since 1970. Zero if there has been none since the node started.
  std::uint64_t failures = 0;
  // It has tried for Timing::job_overdue with no success, or a round has taken Timing::job_stuck.
  bool overdue = false;
};

}  // namespace dendro
