#include "formats/input/replacement.h"

#include <algorithm>

#include "base/limits_input.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/sequence.h"

namespace dendro {
namespace {

std::vector<ParsedReading> rows_of_parcel(const Parcel& parcel) {
  Readings readings;
  INVARIANT(static_cast<bool>(unpack_chunk(parcel.delivery.chunk, readings)));
  std::vector<std::uint64_t> lines(readings.size());
  ByteReader in(parcel.origin.lines);
  take_sequence(in, parcel.origin.first_line, lines);
  std::vector<ParsedReading> rows;
  rows.reserve(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i)
    rows.push_back({readings.times[i], readings.values[i], lines[i], readings.flags[i], 0});
  return rows;
}

}  // namespace

SpanReplacement::SpanReplacement(TimeSpan span, const RejectedReadings& rejected)
    : span_(span), erases_(rejected.doubt().empty()) {
  if (!erases_) {
    notice_ = fmt::format(
        "the span is not erased, as {}: readings replace only those at their own instants. Mend the input, and send "
        "all of it again",
        rejected.doubt());
    return;
  }
  for (const auto& [name, times] : rejected.instants()) {
    for (const Nanos time : times) series_[name].settle({time, time + 1});
    notice_ =
        "what is stored at the instants of rejected readings is kept. To send only the mended rows, leave out the "
        "span, "
        "or they will be all that it holds";
  }
}

void SpanReplacement::Series::settle(TimeSpan span) {
  auto next = settled.upper_bound(span.from);
  if (next != settled.begin() && std::prev(next)->second >= span.from) --next;
  for (; next != settled.end() && next->first <= span.to; next = settled.erase(next))
    span = {std::min(span.from, next->first), std::max(span.to, next->second)};
  settled.emplace(span.from, span.to);
}

SpanReplacement::Region SpanReplacement::region_at(const Series& series, Nanos time) const {
  const auto next = series.settled.upper_bound(time);
  Region region{span_};
  if (next != series.settled.end()) region.span.to = next->first;
  if (next != series.settled.begin()) {
    const auto [from, to] = *std::prev(next);
    region.settled = time < to;
    region.span = region.settled ? TimeSpan{from, to} : TimeSpan{to, region.span.to};
  }
  const TimeSpan day = span_of_day(day_of(time));
  region.span = {std::max(region.span.from, day.from), std::min(region.span.to, day.to)};
  return region;
}

// A delivery can replace only one span, so one that reaches across a spared instant becomes several.
std::vector<Parcel> SpanReplacement::cut_at_regions(Parcel parcel) {
  const Delivery& delivery = parcel.delivery;
  Series& series = series_[delivery.series];
  series.has_readings = true;
  std::vector<Parcel> pieces;
  if (region_at(series, parcel.origin.first).span.contains(parcel.origin.last)) {
    pieces.push_back(std::move(parcel));
    return pieces;
  }
  const auto label =
      std::make_shared<const SeriesLabel>(SeriesLabel{delivery.series, delivery.unit, delivery.interval});
  const std::vector<ParsedReading> rows = rows_of_parcel(parcel);
  IngestReport no_repeats;
  for (auto begin = rows.begin(); begin != rows.end();) {
    const auto end = std::ranges::lower_bound(rows, region_at(series, begin->time).span.to, {}, &ParsedReading::time);
    pieces.push_back(pack_slice({label, {begin, end}}, no_repeats));
    begin = end;
  }
  return pieces;
}

// Every delivery to a region replaces it, not only the first. One write erases none of its own readings, and a delivery
// that replaced nothing would conflict with the old ones.
void SpanReplacement::close(Shipment& shipment) {
  const std::vector<Delivery>& deliveries = shipment.deliveries();
  for (std::size_t i = 0; i < deliveries.size(); ++i) {
    const Region region = region_at(series_[deliveries[i].series], shipment.origins()[i].first);
    if (!region.settled) shipment.replace(i, region.span);
  }
  for (const Delivery& delivery : deliveries) {
    if (delivery.replaces) series_[delivery.series].settle(*delivery.replaces);
  }
}

std::vector<Shipment> SpanReplacement::mark(Shipment shipment) {
  std::vector<Shipment> marked(1);
  if (!erases_) {
    marked.front() = std::move(shipment);
    return marked;
  }
  std::vector<Delivery> deliveries = shipment.release();
  for (std::size_t i = 0; i < deliveries.size(); ++i) {
    for (Parcel& piece : cut_at_regions({std::move(deliveries[i]), shipment.origins()[i]})) {
      if (!marked.back().has_room_for(piece)) marked.emplace_back();
      marked.back().add(std::move(piece));
    }
  }
  for (Shipment& each : marked) close(each);
  return marked;
}

std::optional<Shipment> SpanReplacement::take_remainder() {
  Shipment shipment;
  while (!series_.empty() && shipment.erasures.size() < limits::shipment_erasures) {
    auto& [name, series] = *series_.begin();
    const TimeSpan first =
        series.settled.empty() ? span_ : TimeSpan{series.settled.begin()->first, series.settled.begin()->second};
    if (!series.has_readings || first == span_) {
      series_.erase(series_.begin());
      continue;
    }
    const auto second = std::next(series.settled.begin());
    const TimeSpan gap = first.from > span_.from
                             ? TimeSpan{span_.from, first.from}
                             : TimeSpan{first.to, second != series.settled.end() ? second->first : span_.to};
    shipment.erasures.push_back({name, gap});
    series.settle(gap);
  }
  return shipment.erasures.empty() ? std::nullopt : std::optional(std::move(shipment));
}

}  // namespace dendro
