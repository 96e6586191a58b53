// Tells the syntaxes apart, and gathers what a file leaves open.
#include "formats/input/layout.h"

#include <algorithm>

#include "base/text.h"
#include "formats/input/bytes/decoder.h"
#include "formats/input/json/records.h"
#include "formats/input/json/sample.h"
#include "formats/input/lines/export.h"
#include "formats/input/lines/scanner.h"
#include "formats/input/notation.h"
#include "formats/input/record_layout.h"
#include "formats/input/table/columns.h"
#include "formats/input/table/table.h"

namespace dendro {
namespace {

Status learn_columns(const FoundTable& table, Layout& layout) {
  const PreambleFacts facts = read_preamble(table);
  TRY(assign_roles(table, facts, layout));
  TRY(settle_times(table, facts, layout));
  settle_decimal_mark(table, layout);
  return ok;
}

void check_encoding(std::string_view text, Layout& layout) {
  const std::size_t bad = find_invalid_utf8(text);
  if (bad == std::string_view::npos) return;
  layout.ask("encoding", "latin1",
             fmt::format("line {} is not UTF-8 text: name the file's encoding, such as latin1, with {}",
                         1 + std::ranges::count(text.substr(0, bad), '\n'), layout.options.spelt("encoding")));
}

Status learn_table(std::string_view head, Layout& layout) {
  TRY_ASSIGN(const FoundTable table, find_table(head, layout.options));
  const std::string_view lead(head.begin(), table.rows.begin());
  check_encoding(lead, layout);
  layout.separator = table.separator;
  layout.header = table.header;
  layout.lead += lead;
  layout.table_line = table.first_line;
  layout.notices = table.notices;
  layout.is_untimed = table.is_untimed;
  layout.has_short_rows = table.has_short_rows;
  return learn_columns(table, layout);
}

Status learn_json(std::string_view head, Layout& layout) {
  std::string rows;
  TRY_ASSIGN(const FoundTable table, sample_json(head, layout.options, rows));
  return table.names.empty() ? ok : learn_columns(table, layout);
}

Status learn_text(std::string_view head, bool known_to_be_json, Layout& layout) {
  layout.lead = head.starts_with(byte_order_mark) ? byte_order_mark : "";
  head.remove_prefix(layout.lead.size());
  const ReadOptions& options = layout.options;
  if (!options.live && (known_to_be_json || is_json_lines(head))) layout.syntax = Syntax::json;
  if (options.records) return layout.syntax == Syntax::table ? learn_record_header(head, layout) : ok;
  if (layout.syntax == Syntax::json) return learn_json(head, layout);
  layout.is_export = !options.live && is_influx_export(head);
  if (!options.live && !layout.is_export && !is_line_protocol(head)) return learn_table(head, layout);
  layout.syntax = Syntax::line_protocol;
  layout.options.decimal_mark = '.';
  if (layout.is_export) ask_for_database(head, layout);
  return ok;
}

// It is read as UTF-16 only to find what else is open.
Status learn_wide_text(std::string_view head, Layout& layout) {
  const char* const encoding = head[0] == '\0' ? "utf-16be" : "utf-16";
  layout.ask("encoding", encoding,
             fmt::format("the input is not UTF-8 text: name its encoding, such as {}, with {}", encoding,
                         layout.options.spelt("encoding")));
  std::string text;
  if (auto decoder = Decoder::open(encoding); !decoder || !decoder->decode(head, text)) return ok;
  return learn_text(text + '\n', false, layout);
}

}  // namespace

std::optional<std::size_t> Layout::column_of(Role role) const {
  const auto found = std::ranges::find(columns, role, &Column::role);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::size_t Layout::time_column() const {
  const auto found = std::ranges::find_if(columns, tells_time, &Column::role);
  return found == columns.end() ? 0 : found - columns.begin();
}

void Layout::ask(std::string parameter, std::string value, std::string reason) {
  const auto is_same = [&](const OpenQuestion& other) { return other.parameter == parameter && other.value == value; };
  if (open.size() < limits::listed_problems && std::ranges::none_of(open, is_same))
    open.push_back({std::move(parameter), std::move(value), std::move(reason)});
}

Status all_that_is_open(const Status& learned, const Layout& layout) {
  if (layout.open.empty()) return learned;
  std::string reasons;
  for (const OpenQuestion& question : layout.open) reasons += (reasons.empty() ? "" : "; ") + question.reason;
  // Until the text is decoded, what else fails may not be real.
  if (!learned && layout.open.front().parameter != "encoding") reasons += "; " + learned.error().message;
  return Error{Errc::invalid, std::move(reasons)};
}

Status detect_layout(std::string_view head, bool known_to_be_json, Layout& layout) {
  const bool is_wide = !layout.options.live && head.substr(0, 64).find('\0') != std::string_view::npos;
  return all_that_is_open(is_wide ? learn_wide_text(head, layout) : learn_text(head, known_to_be_json, layout), layout);
}

Layout detect_section(std::string_view text, std::size_t heading_bytes, ReadOptions options, const Layout& before) {
  options.earlier = before.settled();
  options.separator = before.separator;
  options.header_line.reset();
  Layout layout{.options = std::move(options)};
  const Status learned = all_that_is_open(learn_table(text, layout), layout);
  if (learned && layout.lead.size() >= heading_bytes) return layout;
  Layout refused = before;
  refused.header.clear();
  refused.lead = text.substr(0, heading_bytes);
  refused.notices.clear();
  const bool is_unwanted = !learned && learned.error().code == Errc::not_found;
  refused.refusal = is_unwanted ? "" : learned ? "no table is found under it" : learned.error().message;
  return refused;
}

}  // namespace dendro
