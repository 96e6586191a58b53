// The one reader of sensor files. It has no threads and does no I/O: each block goes through its steps in turn, and the
// caller decides where they run.
//
//   cut, in order  >  parse, side by side  >  slice, in order  >  pack, side by side  >  gather, in order
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/blocks.h"
#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"
#include "formats/input/shipment.h"

namespace dendro {

// A block on its way through the steps. Use it again for another of the same reader: it remembers the series.
struct BlockWork {
  std::string text;
  std::optional<RowLabels> labels;
  Slicer::Bindings bindings;
  ParsedBlock parsed;
  bool needs_order = false;
  std::vector<DaySlice> slices;
  std::vector<Parcel> parcels;
  IngestReport report;
};

// Different steps may run at once. One that goes in order must take one block at a time, in the order of cutting.
class SensorReader {
 public:
  explicit SensorReader(ReadOptions options) : cutter_(std::move(options)) {}

  // The cutting step: see BlockCutter.
  Status feed(std::string_view bytes) { return cutter_.feed(bytes); }
  Result<bool> cut(BlockWork& work) { return cutter_.take(work.text); }
  bool ended() const { return cutter_.ended(); }
  const Layout& layout() const { return cutter_.layout(); }

  void parse(BlockWork& work) const;
  void slice(BlockWork& work);
  static void pack(BlockWork& work);
  // Appends the shipments that are full. Write them in this order wherever they overlap.
  void gather(BlockWork& work, std::deque<Shipment>& shipments);

  // All four steps, on this thread.
  void process(BlockWork& work, std::deque<Shipment>& shipments);
  // After the last block: appends the remaining shipments, and returns what the file alone showed.
  IngestReport finish(std::deque<Shipment>& shipments);

 private:
  BlockCutter cutter_;

  // Of the slicing step.
  Slicer slicer_;
  RepeatedHours hours_;
  std::uint64_t lines_ = 0;

  // Of the gathering step.
  Shipment shipment_;
  IngestReport report_;
};

}  // namespace dendro
