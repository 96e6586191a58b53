#pragma once

#include <unordered_map>

#include "formats/input/row_labels.h"

namespace dendro {

// Rejects the rows in which a watched column has another cell than it had in the first row of their series. They would
// else be merged into that series. It takes blocks in the file's order.
class ColumnWatch {
 public:
  // Why the rows of each of a parser's labels are rejected, or nothing if that has yet to be found.
  using Verdicts = std::vector<std::optional<std::string>>;

  void screen(const Layout& layout, const RowLabels& labels, Verdicts& verdicts, ParsedBlock& block);
  // About how much memory it takes.
  std::size_t bytes() const { return 48 * first_cells_.size(); }

 private:
  std::string judge(const Layout& layout, const SeriesLabel& label, std::string_view cells);
  bool is_as_first(const SeriesName& series, std::string_view column, std::string_view cell);

  std::unordered_map<std::uint64_t, std::uint64_t> first_cells_;  // Hashes, by that of a series and a column's name.
};

}  // namespace dendro
