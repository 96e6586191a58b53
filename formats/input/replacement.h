#pragma once

#include <boost/container/flat_map.hpp>

#include <map>
#include <optional>

#include "formats/input/shipment.h"

namespace dendro {

// Replaces a span of each series that some input has readings of. A day is erased in the step that writes its first
// new readings, so no query sees it empty. The days that get none are erased at the end.
class SpanReplacement {
 public:
  // Takes the shipments in the order of their writing. Requires that their readings lie within `span`.
  void mark(Shipment& shipment, TimeSpan span);
  // The next erasures, if any are left. They are to be written after all of those.
  std::optional<Shipment> take_remainder();
  // About how much memory marking has taken.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Cleared {
    TimeSpan span;
    boost::container::flat_map<std::int32_t, std::uint64_t> days;  // A bit for each, by the first of every 64.
  };
  std::map<SeriesName, Cleared> series_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
