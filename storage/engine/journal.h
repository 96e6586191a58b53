// The journal keeps the tails' changes until they are sealed. Its entries are appended to segments, read at the next
// start, and removed a segment at a time. They are kept apart from the rows, because LevelDB would copy each entry
// several times on its way to being deleted.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// Each lane appends to a segment of its own, and begins another at each checkpoint.
struct JournalSegment {
  std::uint32_t lane = 0;
  std::uint64_t number = 0;
  auto operator<=>(const JournalSegment&) const = default;
};

// Every call may block. Any thread may call, but only one at a time about one segment.
class Journal {
 public:
  virtual ~Journal() = default;
  // Returns once the entry is synced. A failure counts as one of Engine::commit(): the entry may or may not turn up,
  // and the engine has to recover. Requires a segment that is new in this run.
  virtual Status append(JournalSegment segment, std::string_view entry) = 0;
  // In order.
  virtual Result<std::vector<JournalSegment>> list() = 0;
  // Damage is Errc::corrupt, unless the engine is salvaged: the entries that are sound are then read.
  virtual Status read(JournalSegment segment, const std::function<Status(std::string_view entry)>& take) = 0;
  // For good. A segment that does not exist is no failure.
  virtual Status remove(JournalSegment segment) = 0;
};

}  // namespace dendro
