#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formats/input/rejected_readings.h"
#include "formats/input/shipment.h"

namespace dendro {

// Replaces a span of each series that some input has readings of, but for the instants of its rejected readings. So all
// of the input must have been read before any is written. A day is erased in the step that writes its first new
// readings, so no query sees it empty. The days that get none are erased at the end.
class SpanReplacement {
 public:
  SpanReplacement(TimeSpan span, const RejectedReadings& rejected);

  // False if a rejected row might stand for any reading. Then nothing is marked or erased, and the shipments are to be
  // written with OnConflict::replace.
  bool erases() const { return erases_; }
  // What the user should know of the rejected rows. Empty if there are none.
  const std::string& notice() const { return notice_; }

  // Takes a reader's shipments in the order of their writing, and gives those to write in their place. Requires that
  // their readings lie within the span.
  std::vector<Shipment> mark(Shipment shipment);
  // The next erasures, if any are left. They are to be written after all of those.
  std::optional<Shipment> take_remainder();

 private:
  // Part of one day that is either all settled, or all yet to be erased.
  struct Region {
    TimeSpan span;
    bool settled = false;
  };
  struct Series {
    std::map<Nanos, Nanos> settled;  // The spans that are spared or have been erased, by their start. No two touch.
    bool has_readings = false;

    void settle(TimeSpan span);
  };

  Region region_at(const Series& series, Nanos time) const;
  std::vector<Parcel> cut_at_regions(Parcel parcel);
  void close(Shipment& shipment);

  TimeSpan span_;
  bool erases_;
  std::string notice_;
  std::map<SeriesName, Series> series_;
};

}  // namespace dendro
