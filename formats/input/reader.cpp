#include "formats/input/reader.h"

#include <algorithm>

#include "formats/input/json/rows.h"
#include "formats/input/lines/rows.h"
#include "formats/input/table/headings.h"
#include "formats/input/table/row_parser.h"

namespace dendro {
namespace {

constexpr std::size_t last_rows_bytes = 4 * limits::kib;

bool has_digit_outside_comments(std::string_view text) {
  for (std::string_view line; !text.empty(); text.remove_prefix(line.size())) {
    line = text.substr(0, text.find('\n') + 1);
    if (line.empty() || (!line.starts_with('#') && std::ranges::any_of(line, is_digit))) return !line.empty();
  }
  return false;
}

// The last whole lines, and at least one.
std::string_view end_of_rows(std::string_view text) {
  if (text.size() <= last_rows_bytes) return text;
  return text.substr(text.rfind('\n', text.size() - last_rows_bytes) + 1);
}

}  // namespace

SensorReader::SensorReader(ReadOptions options)
    : known_lines_(std::ranges::count(options.known_text, '\n')), cutter_(std::move(options)) {}

Result<bool> SensorReader::cut(BlockWork& work) {
  TRY_ASSIGN(const bool ready, cutter_.take(work.text));
  work.stage = ready ? BlockWork::Stage::unparsed : BlockWork::Stage::finished;
  work.text_done = 0;
  work.parsed_bytes = 0;
  work.last_line = cutter_.exhausted() ? cutter_.last_line() : LastLine::whole;
  return ready;
}

std::shared_ptr<const Layout> SensorReader::present_layout() const {
  const std::scoped_lock lock(section_mutex_);
  return section_ ? section_ : std::shared_ptr<const Layout>(section_, &cutter_.layout());
}

bool SensorReader::parse_rows(BlockWork& work, RowOrder* order) const {
  const std::shared_ptr<const Layout> present = present_layout();
  const Layout& layout = *present;
  if (work.layout != present || !work.labels || work.labels->bytes() >= limits::kept_label_bytes) {
    work.labels.emplace(layout);
    work.layout = present;
    work.bindings = {};
    work.verdicts.clear();
  }
  work.parsed.rows.clear();
  work.parsed = {.rows = std::move(work.parsed.rows)};
  const std::string_view text = std::string_view(work.text).substr(work.text_done);
  if (layout.syntax == Syntax::table) return parse_table_rows(layout, text, *work.labels, order, work.parsed);
  if (layout.syntax == Syntax::json) return parse_json_rows(layout, text, *work.labels, order, work.parsed);
  parse_line_rows(layout, text, *work.labels, work.parsed);
  return true;
}

void SensorReader::parse(BlockWork& work) const {
  work.needs_order = !parse_rows(work, nullptr);
  work.stage = BlockWork::Stage::parsed;
}

// They have been read before, and only tell what the series are like.
void SensorReader::drop_known_rows(BlockWork& work) {
  const std::uint64_t known = known_lines_ + 1 - (layout().table_line + lines_);
  std::erase_if(work.parsed.rows, [&](const ParsedReading& row) {
    if (row.line < known) markers_.learn(work.labels->labels()[row.label].series, row.value);
    return row.line < known;
  });
  has_readings_ = true;
}

// The last value of a line has its greatest label.
void SensorReader::take_provisional(BlockWork& work) {
  std::vector<ParsedReading>& rows = work.parsed.rows;
  const auto is_of_last_line = [&](const ParsedReading& row) { return row.line + 1 == work.parsed.lines; };
  std::uint32_t last_label = 0;
  for (const ParsedReading& row : rows)
    last_label = is_of_last_line(row) ? std::max(last_label, row.label) : last_label;
  std::erase_if(rows, [&](ParsedReading row) {
    if (!is_of_last_line(row) || (work.last_line == LastLine::value_may_grow && row.label != last_label)) return false;
    row.line += first_line_;
    provisional_.emplace_back(work.labels->labels()[row.label], row);
    return true;
  });
}

void SensorReader::take_parsed(BlockWork& work) {
  if (work.needs_order || work.layout != present_layout()) parse_rows(work, &order_);
  ParsedBlock& parsed = work.parsed;
  const std::string_view text = std::string_view(work.text).substr(work.text_done, parsed.bytes);
  first_line_ = line_after(lines_);
  watch_.screen(*work.layout, *work.labels, work.verdicts, parsed);
  has_readings_ = has_readings_ || !parsed.rows.empty();
  has_numbers_ = has_numbers_ || (!has_readings_ && has_digit_outside_comments(text));
  if (layout().table_line + lines_ <= known_lines_) drop_known_rows(work);
  lines_ += parsed.lines;
  work.text_done += parsed.bytes;
  const bool may_grow = work.last_line == LastLine::value_may_grow || work.last_line == LastLine::flags_may_grow;
  if (may_grow && work.text_done == work.text.size()) take_provisional(work);
  if (cutter_.options().replaces_span()) rejected_.add(parsed, work.labels->labels(), first_line_);
  note_last_rows(work, text);
  work.report.add(std::move(parsed.report), first_line_);
  work.parsed_bytes = std::max(work.parsed_bytes, std::span(parsed.rows).size_bytes() + work.labels->bytes());
  work.rows_done = 0;
}

// A later read would count the faults of those rows again, so it keeps only rows that have none.
void SensorReader::note_last_rows(const BlockWork& work, std::string_view text) {
  if (text.empty()) return;
  const bool is_table = work.layout->syntax == Syntax::table;
  // What follows the last row may be the start of another preamble.
  can_go_on_ =
      !work.parsed.ends_in_repeated_hour && (!is_table || before_last_interlude(*work.layout, text, 0) == text.size());
  const std::string_view rows = end_of_rows(text);
  const std::uint64_t lines = work.parsed.lines;
  bool is_sound = std::ranges::count(rows.substr(0, rows.find('\n')), '"') % 2 == 0;
  for (std::uint64_t line = lines - std::ranges::count(rows, '\n'); line < lines; ++line)
    is_sound = is_sound && !work.parsed.report.faulty_lines.contains(line);
  if (is_sound) last_rows_ = rows;
}

void SensorReader::begin_section(BlockWork& work) {
  const std::string_view text = std::string_view(work.text).substr(work.text_done);
  auto section =
      std::make_shared<const Layout>(detect_section(text, work.parsed.heading_bytes, cutter_.options(), *work.layout));
  constexpr std::size_t sections_told = 3;
  if (++sections_ <= sections_told) {
    const bool is_unwanted = section->refusal && section->refusal->empty();
    work.report.notice(fmt::format("another header begins at line {}{}", line_after(lines_),
                                   is_unwanted                 ? ", with nothing to store under it"
                                   : sections_ < sections_told ? ""
                                                               : ", and later ones are followed too"));
    for (const std::string& notice : section->notices) {
      if (!notice.starts_with("the table begins") && !notice.starts_with("line")) work.report.notice(notice);
    }
  }
  work.text_done += section->lead.size();
  lines_ += std::ranges::count(section->lead, '\n');
  work.report.sections.push_back({line_after(lines_), section->lead});
  last_rows_.clear();
  const std::scoped_lock lock(section_mutex_);
  section_ = std::move(section);
}

void SensorReader::screen(BlockWork& work, std::size_t from) {
  for (std::size_t i = from; i < work.slices.size(); ++i) markers_.screen(work.slices[i]);
  if (markers_.full()) markers_.settle(work.slices, work.report, rejected_);
}

void SensorReader::slice(BlockWork& work) {
  using Stage = BlockWork::Stage;
  const std::size_t screened = work.slices.size();
  while (slicer_.hand_out(work.slices) && !work.finished()) {
    if (work.stage == Stage::unparsed) parse(work);
    if (std::exchange(work.stage, Stage::slicing) == Stage::parsed) take_parsed(work);
    const auto rows = std::span(work.parsed.rows).subspan(work.rows_done);
    work.rows_done += slicer_.add(rows, first_line_, work.labels->labels(), work.bindings);
    if (work.rows_done < work.parsed.rows.size()) continue;
    if (work.parsed.heading_bytes > 0) begin_section(work);
    work.stage = work.text_done < work.text.size() ? Stage::unparsed : Stage::finished;
  }
  screen(work, screened);
}

std::uint64_t SensorReader::line_after(std::uint64_t lines) const {
  const std::uint64_t next_line = cutter_.options().next_line;
  return layout().table_line + lines + (next_line == 0 ? 0 : next_line - known_lines_ - 1);
}

void SensorReader::pack(BlockWork& work) {
  for (DaySlice& slice : work.slices) {
    if (!slice.rows.empty()) work.parcels.push_back(pack_slice(std::move(slice), work.report));
  }
  work.slices.clear();
}

void SensorReader::gather(BlockWork& work, std::deque<Shipment>& shipments) {
  for (Parcel& parcel : work.parcels) {
    if (!shipment_.has_room_for(parcel)) shipments.push_back(std::exchange(shipment_, {}));
    shipment_.add(std::move(parcel));
  }
  work.parcels.clear();
  report_.add(std::exchange(work.report, {}));
}

void SensorReader::process(BlockWork& work, std::deque<Shipment>& shipments) {
  slice(work);
  pack(work);
  gather(work, shipments);
}

bool SensorReader::drain(std::deque<Shipment>& shipments) {
  BlockWork work;
  slicer_.flush();
  for (const auto& [label, row] : std::exchange(provisional_, {})) slicer_.add_provisional(label, row);
  const bool more = !slicer_.hand_out(work.slices);
  screen(work, 0);
  if (!more) markers_.settle(work.slices, work.report, rejected_);
  pack(work);
  gather(work, shipments);
  if (!more && !shipment_.empty()) shipments.push_back(std::exchange(shipment_, {}));
  return more;
}

bool SensorReader::prepare_to_go_on(ReadOptions& options) const {
  const std::shared_ptr<const Layout> last = present_layout();
  if (!cutter_.keeps_lines() || last->is_untimed || last->is_export || last->refusal || last->newest_first ||
      !can_go_on_ || last_rows_.empty())
    return false;
  // Nested lines are flat by now, and would hide that the next are not.
  options.known_text = last->syntax == Syntax::json ? "" : last->lead + last_rows_;
  options.next_line = line_after(lines_);
  options.earlier = last->settled();
  return true;
}

Result<IngestReport> SensorReader::finish() {
  const Layout& layout = cutter_.layout();
  if (cutter_.last_line() == LastLine::cut) {
    report_.reject_with(line_after(lines_), "the line has no end, and seems to be cut short: if it is whole, end it");
    rejected_.add_unplaced(line_after(lines_));
  }
  if (has_numbers_ && !has_readings_ && report_.rejected + report_.missing + report_.skipped == 0) {
    return error(Errc::invalid, "the input has numbers, but none is a reading: {} shows how it is understood",
                 layout.options.spelt("dry_run"));
  }
  report_.notices.insert(report_.notices.begin(), layout.notices.begin(), layout.notices.end());
  if (!order_.hours.empty()) {
    report_.notices.push_back(fmt::format(
        "some times occur twice in {}: each is taken as the {} of its two instants, until the rows repeat that hour",
        present_layout()->options.zone.value_or(*Zone::named("UTC")).name(),
        layout.newest_first ? "later" : "earlier"));
  }
  if (report_.skipped > 0) {
    report_.notices.push_back(
        fmt::format("{} readings are outside the span or the channels asked for", report_.skipped));
  }
  for (std::string& notice : cutter_.closing_notices(line_after(lines_) - 1)) {
    report_.notices.push_back(std::move(notice));
  }
  return std::move(report_);
}

}  // namespace dendro
