#include "tools/cli/ingest_report.h"

#include <algorithm>

#include "tools/cli/terminal.h"

namespace dendro {

void remark_on(const IngestReport& report) {
  for (const std::string& notice : report.notices) remark(printable(notice));
  std::uint64_t told = 0;
  for (const ProblemKind& kind : report.kinds) {
    remark(printable(fmt::format("{}: {}", kind.file, kind.text())));
    told += kind.count;
  }
  if (const std::uint64_t all = report.conflicts + report.rejected; all > told)
    remark(fmt::format("and {} more problems", count_text(all - told)));
}

std::string flags_text(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query.parameters()) {
    const auto known = std::ranges::find(read_parameters(), name, &Parameter::name);
    text += ' ' + spell(Spelling::flag, name);
    if (known == read_parameters().end() || known->kind != Parameter::Kind::boolean)
      text += (value.starts_with('-') ? '=' : ' ') + shell_word(value);
  }
  return text;
}

std::string table_of(const IngestReport& report) {
  Table table({"stored", "duplicates", "conflicts", "missing", "rejected"});
  table.add({count_text(report.stored), count_text(report.duplicates), count_text(report.conflicts),
             count_text(report.missing), count_text(report.rejected)});
  return table.text();
}

std::string preview_text(std::string_view file, const Preview& preview) {
  std::string text = printable(file) + '\n';
  for (auto [name, value] : preview.facts()) {
    std::ranges::replace(name, '_', ' ');
    text += fmt::format("  {:14}{}\n", name, printable(value));
  }
  Table columns({"column", "name", "read as"});
  std::size_t number = 0;
  for (const Column& column : preview.columns()) {
    columns.add({std::to_string(++number), column.name, std::string(role_name(column.role))});
  }
  if (number > 0) text += '\n' + columns.text();
  Table series({"serial", "channel", "unit", "first", "last", "count", "min", "max"});
  for (const auto& [name, figures] : preview.series()) {
    series.add({name.serial, name.channel, figures.unit, time_text(figures.span.from), time_text(figures.span.to - 1),
                count_text(figures.summary.count), fmt::format("{}", figures.summary.min),
                fmt::format("{}", figures.summary.max)});
  }
  return fmt::format("{}\n{}\n{} readings were read, and none is stored\n\n", text, series.text(),
                     count_text(preview.readings()));
}

}  // namespace dendro
