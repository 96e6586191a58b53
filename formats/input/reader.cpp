#include "formats/input/reader.h"

#include "formats/input/json/rows.h"
#include "formats/input/lines/rows.h"
#include "formats/input/table/row_parser.h"

namespace dendro {
namespace {

bool parse_rows(const Layout& layout, BlockWork& work, RepeatedHours* hours) {
  work.parsed.rows.clear();
  work.parsed.report = {};
  if (layout.syntax == Syntax::table) return parse_table_rows(layout, work.text, *work.labels, hours, work.parsed);
  if (layout.syntax == Syntax::json) return parse_json_rows(layout, work.text, *work.labels, hours, work.parsed);
  parse_line_rows(layout, work.text, *work.labels, work.parsed);
  return true;
}

}  // namespace

void SensorReader::parse(BlockWork& work) const {
  if (!work.labels || work.labels->full()) {
    work.labels.emplace(cutter_.layout());
    work.bindings = {};
  }
  work.needs_order = !parse_rows(cutter_.layout(), work, nullptr);
}

void SensorReader::slice(BlockWork& work) {
  const Layout& layout = cutter_.layout();
  if (work.needs_order) parse_rows(layout, work, &hours_);
  const std::uint64_t first_line = layout.table_line + lines_;
  lines_ += work.parsed.lines;
  slicer_.add(work.parsed, first_line, work.labels->labels(), work.bindings, work.slices);
  work.report.add(std::move(work.parsed.report), first_line);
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
  parse(work);
  slice(work);
  pack(work);
  gather(work, shipments);
}

IngestReport SensorReader::finish(std::deque<Shipment>& shipments) {
  BlockWork work;
  slicer_.finish(work.slices);
  pack(work);
  gather(work, shipments);
  if (!shipment_.empty()) shipments.push_back(std::exchange(shipment_, {}));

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
