#pragma once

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

  // Takes blocks in the file's order, and appends the slices that are finished to `out`.
  void add(const ParsedBlock& block, std::uint64_t first_line, std::span<const SeriesLabel> labels, Bindings& bindings,
           std::vector<DaySlice>& out);
  void finish(std::vector<DaySlice>& out);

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
  void open_day(Series& series, std::int32_t day, std::vector<DaySlice>& out);
  void release(Series& series, std::vector<DaySlice>& out);
  void release_day(Series& series, std::vector<ParsedReading>& rows, std::vector<DaySlice>& out);

  std::unordered_map<std::string, Series> series_;
  std::uint64_t generation_ = 0;  // Of series_, which bindings point into.
  std::size_t held_rows_ = 0;     // That the open slices have room for.
  std::size_t held_slices_ = 0;
  std::string key_;
};

}  // namespace dendro
