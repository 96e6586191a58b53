#include "formats/input/replacement.h"

#include <bit>

#include "base/limits_input.h"

namespace dendro {

void SpanReplacement::mark(Shipment& shipment, TimeSpan span) {
  for (std::size_t i = 0; i < shipment.deliveries().size(); ++i) {
    const SeriesName& series = shipment.deliveries()[i].series;
    const auto [entry, is_new] = series_.try_emplace(series, Cleared{span});
    if (is_new) bytes_ += sizeof(*entry) + series.serial.size() + series.channel.size();
    const std::int32_t day = day_of(shipment.origins()[i].first);
    const auto first = static_cast<std::int32_t>(floor_div(day, 64) * 64);
    std::uint64_t& days = entry->second.days[first];
    if (days == 0) bytes_ += sizeof(std::pair<std::int32_t, std::uint64_t>);
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(day - first);
    if ((std::exchange(days, days | bit) & bit) != 0) continue;
    shipment.replace(i, {std::max(span.from, span_of_day(day).from), std::min(span.to, span_of_day(day).to)});
  }
}

std::optional<Shipment> SpanReplacement::take_remainder() {
  Shipment shipment;
  while (!series_.empty() && shipment.erasures.size() < limits::shipment_erasures) {
    auto& [series, cleared] = *series_.begin();
    TimeSpan gap = cleared.span;
    const bool is_last = cleared.days.empty();
    if (!is_last) {
      auto& [first, days] = *cleared.days.begin();
      const TimeSpan day = span_of_day(first + std::countr_zero(days));
      gap.to = std::min(gap.to, day.from);
      cleared.span.from = std::max(cleared.span.from, day.to);
      days &= days - 1;
      if (days == 0) cleared.days.erase(cleared.days.begin());
    }
    if (gap.from < gap.to) shipment.erasures.push_back({series, gap});
    if (is_last) series_.erase(series_.begin());
  }
  return shipment.erasures.empty() ? std::nullopt : std::optional(std::move(shipment));
}

}  // namespace dendro
