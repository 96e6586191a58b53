#include "formats/input/reader.h"

#include "formats/input/json/rows.h"
#include "formats/input/lines/rows.h"
#include "formats/input/table/row_parser.h"

namespace dendro {
namespace {

bool parse_rows(const Layout& layout, BlockWork& work, RepeatedHours* hours) {
  if (!work.labels || work.labels->bytes() >= limits::kept_label_bytes) {
    work.labels.emplace(layout);
    work.bindings = {};
  }
  work.parsed.rows.clear();
  work.parsed.report = {};
  work.parsed.placed_rejects.clear();
  work.parsed.rejected_readings.clear();
  const std::string_view text = std::string_view(work.text).substr(work.text_done);
  if (layout.syntax == Syntax::table) return parse_table_rows(layout, text, *work.labels, hours, work.parsed);
  if (layout.syntax == Syntax::json) return parse_json_rows(layout, text, *work.labels, hours, work.parsed);
  parse_line_rows(layout, text, *work.labels, work.parsed);
  return true;
}

}  // namespace

Result<bool> SensorReader::cut(BlockWork& work) {
  TRY_ASSIGN(const bool ready, cutter_.take(work.text));
  work.stage = ready ? BlockWork::Stage::unparsed : BlockWork::Stage::finished;
  work.text_done = 0;
  work.parsed_bytes = 0;
  return ready;
}

void SensorReader::parse(BlockWork& work) const {
  work.needs_order = !parse_rows(cutter_.layout(), work, nullptr);
  work.stage = BlockWork::Stage::parsed;
}

void SensorReader::slice(BlockWork& work) {
  using Stage = BlockWork::Stage;
  const Layout& layout = cutter_.layout();
  while (slicer_.hand_out(work.slices) && !work.finished()) {
    if (work.stage == Stage::unparsed) parse(work);
    if (work.stage == Stage::parsed) {
      if (work.needs_order) parse_rows(layout, work, &hours_);
      first_line_ = layout.table_line + lines_;
      lines_ += work.parsed.lines;
      if (layout.options.replaces_span()) rejected_.add(work.parsed, work.labels->labels(), first_line_);
      work.report.add(std::move(work.parsed.report), first_line_);
      work.text_done += work.parsed.bytes;
      work.parsed_bytes = std::max(work.parsed_bytes, std::span(work.parsed.rows).size_bytes() + work.labels->bytes());
      work.rows_done = 0;
      work.stage = Stage::slicing;
    }
    const auto rows = std::span(work.parsed.rows).subspan(work.rows_done);
    work.rows_done += slicer_.add(rows, first_line_, work.labels->labels(), work.bindings);
    if (work.rows_done < work.parsed.rows.size()) continue;
    work.stage = work.text_done < work.text.size() ? Stage::unparsed : Stage::finished;
  }
}

void SensorReader::pack(BlockWork& work) {
  for (DaySlice& slice : work.slices) work.parcels.push_back(pack_slice(std::move(slice), work.report));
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
  const bool more = !slicer_.hand_out(work.slices);
  pack(work);
  gather(work, shipments);
  if (!more && !shipment_.empty()) shipments.push_back(std::exchange(shipment_, {}));
  return more;
}

IngestReport SensorReader::finish() {
  const Layout& layout = cutter_.layout();
  report_.notices.insert(report_.notices.begin(), layout.notices.begin(), layout.notices.end());
  if (!hours_.empty()) {
    report_.notices.push_back(fmt::format(
        "some times occur twice in {}: each is taken as the {} of its two instants, until the rows repeat that hour",
        layout.options.zone->name(), layout.newest_first ? "later" : "earlier"));
  }
  if (report_.skipped > 0) {
    report_.notices.push_back(
        fmt::format("{} readings are outside the span or the channels asked for", report_.skipped));
  }
  for (std::string& notice : cutter_.closing_notices(layout.table_line + lines_ - 1)) {
    report_.notices.push_back(std::move(notice));
  }
  return std::move(report_);
}

}  // namespace dendro
