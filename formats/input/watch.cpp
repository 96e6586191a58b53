#include "formats/input/watch.h"

#include "base/hash.h"
#include "base/text.h"

namespace dendro {

bool ColumnWatch::is_as_first(const SeriesName& series, std::string_view column, std::string_view cell) {
  const std::uint64_t key = hash64(column, hash64(series.channel, hash64(series.serial)));
  return first_cells_.try_emplace(key, hash64(cell)).first->second == hash64(cell);
}

std::string ColumnWatch::judge(const Layout& layout, const SeriesLabel& label, std::string_view cells) {
  const ReadOptions& options = layout.options;
  if (layout.units_in_values && !label.unit.empty() && !is_as_first(label.series, {}, label.unit))
    return fmt::format("the value is in {}, and the earlier ones of {} are not", in_quotes(label.unit),
                       in_quotes(label.series.channel));
  for (auto column = layout.columns.begin(); column != layout.columns.end() && !cells.empty(); ++column) {
    if (column->role != Role::watched) continue;
    const std::string_view cell = cells.substr(0, cells.find('\0'));
    cells.remove_prefix(cell.size() + 1);
    if (options.marks_missing(cell) || is_as_first(label.series, column->name, cell)) continue;
    return fmt::format("the column {} changes to {}: name it with {} if it tells series apart, or leave it out with {}",
                       in_quotes(column->name), in_quotes(cell), options.spelt("tag_column"), options.spelt("skip"));
  }
  return {};
}

void ColumnWatch::screen(const Layout& layout, const RowLabels& labels, Verdicts& verdicts, ParsedBlock& block) {
  if (labels.watched().empty() && !layout.units_in_values) return;
  verdicts.resize(labels.labels().size());
  // The usual rows of a wide table lie column by column, but never after a row that follows them in the file.
  std::erase_if(block.rows, [&](const ParsedReading& row) {
    std::optional<std::string>& verdict = verdicts[row.label];
    if (!verdict) {
      const std::string_view cells = row.label < labels.watched().size() ? labels.watched()[row.label] : "";
      verdict = judge(layout, labels.labels()[row.label], cells);
    }
    if (verdict->empty()) return false;
    if (!block.report.faulty_lines.contains(row.line)) block.report.reject_with(row.line, *verdict);
    return true;
  });
}

}  // namespace dendro
