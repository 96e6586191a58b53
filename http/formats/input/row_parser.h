// The row loop of delimited text. Blocks are parsed on their own, so any number of threads can share a Layout.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "http/formats/input/layout.h"
#include "http/formats/input/row_labels.h"
#include "http/formats/input/rows.h"

namespace dendro {

// Decides between the two instants of a local time that occurs twice, by the order of each series' rows: the first,
// until the rows step back. The other way round if the newest row comes first.
class RepeatedHours {
 public:
  Nanos choose(const SeriesName& series, Zone::Instants instants, bool newest_first);
  bool empty() const { return passages_.empty(); }

 private:
  struct Passage {
    Nanos last = 0;  // The first instant of the last row's local time.
    std::uint64_t rows = 0;
    bool stepped_back = false;
  };
  std::map<SeriesName, Passage> passages_;
};

// Replaces `block` with the readings in `text`, which is whole rows. Without `hours`, returns false at a local time
// that occurs twice: parse that block again with them, after all the blocks before it.
bool parse_rows(const Layout& layout, std::string_view text, RowLabels& labels, RepeatedHours* hours,
                ParsedBlock& block);

}  // namespace dendro
