#include "formats/input/replacement.h"

#include "base/limits_input.h"

namespace dendro {

void SpanReplacement::mark(Shipment& shipment, TimeSpan span) {
  for (std::size_t i = 0; i < shipment.deliveries().size(); ++i) {
    Cleared& cleared = series_.try_emplace(shipment.deliveries()[i].series, Cleared{span}).first->second;
    const std::int32_t day = day_of(shipment.origins()[i].first);
    if (!cleared.days.insert(day).second) continue;
    shipment.replace(i, {std::max(span.from, span_of_day(day).from), std::min(span.to, span_of_day(day).to)});
  }
}

std::vector<Shipment> SpanReplacement::remainder() const {
  std::vector<Shipment> shipments;
  const auto erase = [&](const SeriesName& series, TimeSpan span) {
    if (span.from >= span.to) return;
    if (shipments.empty() || shipments.back().erasures.size() == limits::shipment_erasures) shipments.emplace_back();
    shipments.back().erasures.push_back({series, span});
  };
  for (const auto& [series, cleared] : series_) {
    Nanos from = cleared.span.from;
    for (const std::int32_t day : cleared.days) {
      erase(series, {from, std::min(span_of_day(day).from, cleared.span.to)});
      from = std::max(from, span_of_day(day).to);
    }
    erase(series, {from, cleared.span.to});
  }
  return shipments;
}

}  // namespace dendro
