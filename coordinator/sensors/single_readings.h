// The short cut for a live batch, which brings a reading or two for each of many series.
#pragma once

#include "coordinator/quorum/change_list.h"
#include "storage/sensor/single_reading.h"

namespace dendro {

// Readings without flags, unit or interval, each as a change of its own. Any thread may fill it.
class SingleReadings {
 public:
  SingleReadings(std::string_view company, const Document& document);

  void reserve(std::size_t readings);
  // Requires an instant that no other reading of the series has here. False if it cannot go this way.
  bool add(std::string_view serial, std::string_view channel, SingleReading reading);
  // Call it after the last add().
  void close() { changes_.place(); }
  const ChangeList& changes() const { return changes_; }

 private:
  ChangeList changes_;
  TimeSpan kept_;
  Generation generation_;
  std::string shared_;  // What all the keys begin with.
  TimeSpan day_;
  std::string date_;
};

}  // namespace dendro
