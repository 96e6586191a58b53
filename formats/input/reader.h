// The one reader of sensor files. It has no threads and does no I/O: each block goes through its steps in turn, and the
// caller decides where they run.
//
//   cut, in order  >  parse, side by side  >  slice, in order  >  pack, side by side  >  gather, in order
//
// A block that stands for much is not finished by one pass. It then takes the last three steps again, before any later
// block is sliced. One that was parsed ahead of a new header is parsed again when it is sliced.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/blocks.h"
#include "formats/input/markers.h"
#include "formats/input/rejected_readings.h"
#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"
#include "formats/input/shipment.h"
#include "formats/input/watch.h"

namespace dendro {

// A block on its way through the steps. Use it again for another of the same reader: it remembers the series.
struct BlockWork {
  enum class Stage : std::uint8_t { unparsed, parsed, slicing, finished };

  bool finished() const { return stage == Stage::finished; }
  // About the most memory that it has taken for this block, without slices and parcels.
  std::size_t bytes() const { return text.size() + parsed_bytes; }

  std::string text;
  Stage stage = Stage::finished;  // Of the text from `text_done` on.
  std::size_t text_done = 0;
  LastLine last_line = LastLine::whole;
  std::shared_ptr<const Layout> layout;  // That its labels and rows are of.
  std::optional<RowLabels> labels;
  ColumnWatch::Verdicts verdicts;
  Slicer::Bindings bindings;
  ParsedBlock parsed;
  std::size_t parsed_bytes = 0;  // Of the rows and the labels, in the step that had most.
  bool needs_order = false;
  std::size_t rows_done = 0;  // Of those parsed.
  std::vector<DaySlice> slices;
  std::vector<Parcel> parcels;
  IngestReport report;
};

// Different steps may run at once. One that goes in order must take one block at a time, in the order of cutting.
class SensorReader {
 public:
  explicit SensorReader(ReadOptions options);

  // The cutting step: see BlockCutter.
  Status feed(std::string_view bytes) { return cutter_.feed(bytes); }
  void pause() { cutter_.pause(); }
  Result<bool> cut(BlockWork& work);
  bool ended() const { return cutter_.ended(); }
  bool exhausted() const { return cutter_.exhausted(); }
  std::size_t document_bytes() const { return cutter_.document_bytes(); }
  // Of the first rows.
  const Layout& layout() const { return cutter_.layout(); }
  const std::vector<OpenQuestion>& open() const { return cutter_.open(); }

  // It may be left out, as slicing parses what it needs.
  void parse(BlockWork& work) const;
  void slice(BlockWork& work);
  static void pack(BlockWork& work);
  // Appends the shipments that are full. Write them in this order wherever they overlap.
  void gather(BlockWork& work, std::deque<Shipment>& shipments);

  // One pass, on this thread.
  void process(BlockWork& work, std::deque<Shipment>& shipments);
  // After the last block, or the last before a pause: appends some of the remaining shipments. Call it until it returns
  // false.
  bool drain(std::deque<Shipment>& shipments);
  // After the last: what the file alone showed. It fails if the file has numbers, of which none came to anything.
  Result<IngestReport> finish();
  // Likewise: sets the options with which a read of what is appended to the file goes on. False if none can.
  bool prepare_to_go_on(ReadOptions& options) const;
  // Likewise, if the options replace a span.
  const RejectedReadings& rejected() const { return rejected_; }

  // These belong to the slicing step. The readings that are held back to make large chunks can do with any room.
  std::size_t held_bytes() const { return slicer_.held_bytes(); }
  void set_room(std::size_t bytes) { slicer_.set_room(bytes); }
  // What must be remembered of the series until the end.
  std::size_t series_bytes() const { return order_.hours.bytes() + watch_.bytes(); }
  // Of the gathering step, for a caller that has no use for them.
  void forget_faulty_lines() {
    report_.faulty_lines = {};
    report_.sections = {};
  }

 private:
  std::shared_ptr<const Layout> present_layout() const;
  bool parse_rows(BlockWork& work, RowOrder* order) const;
  void take_parsed(BlockWork& work);
  void drop_known_rows(BlockWork& work);
  void take_provisional(BlockWork& work);
  void note_last_rows(const BlockWork& work, std::string_view text);
  // The number of the line that follows so many under the first header.
  std::uint64_t line_after(std::uint64_t lines) const;
  void begin_section(BlockWork& work);
  void screen(BlockWork& work, std::size_t from);

  std::uint64_t known_lines_;  // Of the options' known text.
  BlockCutter cutter_;
  mutable std::mutex section_mutex_;
  std::shared_ptr<const Layout> section_;  // Null until another header has come.

  // Of the slicing step.
  Slicer slicer_;
  RowOrder order_;
  ColumnWatch watch_;
  MarkerScreen markers_{cutter_.options()};
  std::vector<std::pair<SeriesLabel, ParsedReading>> provisional_;
  std::string last_rows_;
  std::size_t sections_ = 0;
  bool can_go_on_ = false;  // After the rows so far.
  bool has_numbers_ = false;
  bool has_readings_ = false;  // Or whatever else is counted.
  RejectedReadings rejected_;
  std::uint64_t lines_ = 0;
  std::uint64_t first_line_ = 0;  // Of the rows that are being sliced.

  // Of the gathering step.
  Shipment shipment_;
  IngestReport report_;
};

}  // namespace dendro
