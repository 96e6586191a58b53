#include "http/formats/input/reader.h"

namespace dendro {

void SensorReader::parse(BlockWork& work) const {
  if (!work.labels || work.labels->full()) {
    work.labels.emplace(cutter_.layout());
    work.bindings = {};
  }
  work.needs_order = !parse_rows(cutter_.layout(), work.text, *work.labels, nullptr, work.parsed);
}

void SensorReader::slice(BlockWork& work) {
  const Layout& layout = cutter_.layout();
  if (work.needs_order) parse_rows(layout, work.text, *work.labels, &hours_, work.parsed);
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
    shipment_.add(std::move(parcel));
    if (shipment_.full()) shipments.push_back(std::exchange(shipment_, {}));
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
  report_.notices = layout.notices;
  if (!hours_.empty()) {
    report_.notices.push_back(fmt::format(
        "some times occur twice in {}: each is taken as the {} of its two instants, until the rows repeat that hour",
        layout.options.zone->name(), layout.newest_first ? "later" : "earlier"));
  }
  if (cutter_.last_line_unended() && lines_ > 0) {
    report_.notices.push_back(
        fmt::format("line {} has no line end, and is read as if it were whole", layout.table_line + lines_ - 1));
  }
  return std::move(report_);
}

}  // namespace dendro
