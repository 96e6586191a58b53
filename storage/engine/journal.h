// Logs of entries that are appended, read at the next start, and removed together. They are kept apart from the rows,
// because LevelDB would copy each entry several times on its way to being deleted.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

struct LogName {
  std::uint32_t lane = 0;
  std::uint64_t number = 0;
  auto operator<=>(const LogName&) const = default;
};

// Every call may block. Any thread may call, but only one at a time about one log.
class Journal {
 public:
  virtual ~Journal() = default;
  // Returns once the entry is synced. After a failure it may or may not turn up. Requires a log that is new in this
  // run.
  virtual Status append(LogName log, std::string_view entry) = 0;
  // In order.
  virtual Result<std::vector<LogName>> list() = 0;
  // Damage is Errc::corrupt, unless the engine is salvaged: the entries that are sound are then read.
  virtual Status read(LogName log, const std::function<Status(std::string_view entry)>& take) = 0;
  // For good. A log that does not exist is no failure.
  virtual Status remove(LogName log) = 0;
};

}  // namespace dendro
