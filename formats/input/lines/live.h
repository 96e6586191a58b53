// The short way from line protocol to the replicas, for batches that have few readings of each of many series.
#pragma once

#include <string_view>
#include <vector>

#include "coordinator/sensors/line_review.h"
#include "formats/input/lines/scanner.h"
#include "formats/input/shipment.h"

namespace dendro {

class LiveBlock {
 public:
  // `text` is whole points, and must outlast the block, as must `options`. The block has its first readings, up to
  // about `bytes_max`.
  LiveBlock(std::string_view text, std::uint64_t first_line, const ReadOptions& options,
            std::size_t bytes_max = SIZE_MAX);

  // Whether readings may follow the block's. advance() then puts the next in their place.
  bool has_more() const { return bytes_ >= bytes_max_; }
  void advance();
  // About what its readings take on their way to the replicas.
  std::size_t bytes() const { return bytes_; }
  // Of the text so far.
  std::uint64_t lines() const { return scanner_.lines(); }
  // One for each reading whose serial is not its line's name.
  const std::vector<Sighting>& sightings() const { return sightings_; }
  // Gives the readings of those that are strangers that name as their serial.
  void keep_apart(const std::vector<bool>& strangers);
  // Adds the readings that can go alone.
  void offer(SingleReadings& singles);
  // For each reading that offer() added: whether it is still to be written. Returns how many are, with all others.
  std::size_t take_back(const std::vector<bool>& doubted);
  // The readings that are still to be written. What the text alone showed is added to `report`.
  std::vector<Shipment> ship(IngestReport& report);

 private:
  struct Row {
    std::string_view serial;
    std::string_view channel;
    Nanos time = 0;
    double value = 0;
    std::uint64_t hash = 0;  // Of its series and day.
    std::uint32_t line = 0;
    std::uint32_t flags = 0;
    std::uint32_t next = 0;  // The next row of that series and day, if not zero.
    bool leads = false;      // Whether it is their first.
    bool written = false;
  };

  static std::uint64_t seed_of(std::string_view serial, Nanos time);
  // As a Delivery has it.
  std::string_view line_name_of(const Row& row) const;
  void link();
  bool can_go_alone(const Row& first) const;
  const Row* next_of(const Row& row) const { return row.next != 0 ? &rows_[row.next] : nullptr; }

  std::uint64_t first_line_;
  IngestReport scanned_;
  PointScanner scanner_;
  Point point_;
  std::size_t fields_done_ = 0;  // Of point_.
  std::size_t bytes_max_;
  std::size_t bytes_ = 0;
  std::vector<Row> rows_;
  std::vector<Sighting> sightings_;
  std::vector<std::uint32_t> sighted_;  // Their rows.
  std::vector<std::uint32_t> offered_;
};

}  // namespace dendro
