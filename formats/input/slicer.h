#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/input/rows.h"

namespace dendro {

// At most limits::chunk_readings rows of one label and one UTC day, in the file's order.
struct DaySlice {
  std::shared_ptr<const SeriesLabel> label;
  std::vector<ParsedReading> rows;
  bool provisional = false;  // As in a Delivery.
  double low = 0;            // Of its values, as the Slicer has handed it out.
  double high = 0;
};

// Gathers the rows of blocks into slices that are as large as bounded memory allows, however the file is sorted.
// Slices that share an instant come out in the file's order.
class Slicer {
  struct Series;

 public:
  // Which series each of a parser's labels is. It belongs to one list of labels, which may grow.
  class Bindings {
    friend Slicer;
    struct Binding {
      Series* series = nullptr;
      std::shared_ptr<const SeriesLabel> label;
    };
    std::vector<Binding> by_label_;
    std::uint64_t generation_ = 0;
  };

  // Takes rows in the file's order, and returns how many. It stops early once many slices are ready to be handed out.
  std::size_t add(std::span<const ParsedReading> rows, std::uint64_t first_line, std::span<const SeriesLabel> labels,
                  Bindings& bindings);
  // Makes one reading ready, after those that are.
  void add_provisional(const SeriesLabel& label, const ParsedReading& row);
  // Makes all that it holds ready.
  void flush();
  // Moves ready slices to `out`, until that has limits::step_slices. True if it then has room for more.
  bool hand_out(std::vector<DaySlice>& out);

  // About how much memory the slices take that are not ready. It flushes when that reaches its room.
  std::size_t held_bytes() const { return held_bytes_; }
  void set_room(std::size_t bytes) { room_ = bytes; }

 private:
  struct Series {
    std::shared_ptr<const SeriesLabel> label;
    std::map<std::int32_t, std::vector<ParsedReading>> days;
    std::vector<ParsedReading>* open = nullptr;  // The day that the last row went to,
    TimeSpan span;                               // and its times.
    // A series that has gone both ways may return to a day. Any other is done with a day once it leaves it.
    bool went_forward = false;
    bool went_back = false;
    std::size_t expected_rows = 0;
  };
  using Binding = Bindings::Binding;

  Binding bind(const SeriesLabel& label);
  void open_day(Series& series, std::int32_t day);
  void release(Series& series);
  void release_day(Series& series, std::vector<ParsedReading>& rows);

  std::unordered_map<std::string, Series> series_;
  std::uint64_t generation_ = 0;  // Of series_, which bindings point into.
  std::deque<DaySlice> ready_;
  std::size_t room_ = limits::held_bytes;
  std::size_t held_bytes_ = 0;
  std::size_t held_slices_ = 0;
  std::string key_;
};

}  // namespace dendro
