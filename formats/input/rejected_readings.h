#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "formats/input/rows.h"

namespace dendro {

// The readings that the rejected rows of some input stand for. Replacing a span must not erase what is stored there.
class RejectedReadings {
 public:
  // Requires the block's own report, and the labels of its parser. Its lines count from `first_line`.
  void add(const ParsedBlock& block, std::span<const SeriesLabel> labels, std::uint64_t first_line);
  void insert(const SeriesName& series, Nanos time);
  // For a rejected row whose time or series is not known.
  void add_unplaced(std::uint64_t line);
  // Adds those of a whole further file.
  void add_file(std::string_view file, const RejectedReadings& other);

  // Why instants() may lack some. Empty if it has them all.
  const std::string& doubt() const { return doubt_; }
  // At most limits::spared_readings.
  const std::map<SeriesName, std::set<Nanos>>& instants() const { return instants_; }

 private:
  std::map<SeriesName, std::set<Nanos>> instants_;
  std::size_t count_ = 0;
  std::string doubt_;
};

}  // namespace dendro
