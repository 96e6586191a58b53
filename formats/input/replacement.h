#pragma once

#include <map>
#include <set>
#include <vector>

#include "formats/input/shipment.h"

namespace dendro {

// Replaces a span of each series that some input has readings of. A day is erased in the step that writes its first
// new readings, so no query sees it empty. The days that get none are erased at the end.
class SpanReplacement {
 public:
  // Takes the shipments in the order of their writing. Requires that their readings lie within `span`.
  void mark(Shipment& shipment, TimeSpan span);
  // To be written after all of those.
  std::vector<Shipment> remainder() const;

 private:
  struct Cleared {
    TimeSpan span;
    std::set<std::int32_t> days;
  };
  std::map<SeriesName, Cleared> series_;
};

}  // namespace dendro
