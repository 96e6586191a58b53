#include "http/formats/input/lines/live.h"

#include <bit>

#include "base/hash.h"
#include "base/limits_input.h"
#include "http/formats/input/lines/scanner.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

struct LiveRow {
  std::string_view serial;
  std::string_view channel;
  Nanos time;
  double value;
  std::uint64_t hash;  // Of its series and day.
  std::uint32_t line;
  std::uint32_t next = 0;  // The next row of that series and day, if not zero.
  bool leads = false;      // Whether it is their first.
};

// Links the rows of each series and day, and returns how many such chains there are.
std::size_t link(std::vector<LiveRow>& rows) {
  thread_local std::vector<std::uint32_t> lasts;  // An open hash table of each chain's last row, counted from one.
  lasts.assign(std::bit_ceil(2 * rows.size() + 1), 0);
  const std::size_t mask = lasts.size() - 1;
  std::size_t chains = 0;
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    LiveRow& row = rows[index];
    const auto same = [&](const LiveRow& other) {
      return other.hash == row.hash && other.serial == row.serial && other.channel == row.channel &&
             day_of(other.time) == day_of(row.time);
    };
    std::size_t slot = row.hash & mask;
    while (lasts[slot] != 0 && !same(rows[lasts[slot] - 1])) slot = (slot + 1) & mask;
    row.leads = lasts[slot] == 0;
    chains += row.leads ? 1 : 0;
    if (!row.leads) rows[lasts[slot] - 1].next = index;
    lasts[slot] = index + 1;
  }
  return chains;
}

}  // namespace

LiveBlock read_live_block(std::string_view text, std::uint64_t first_line, const ReadOptions& options) {
  thread_local std::vector<LiveRow> rows;
  rows.clear();
  IngestReport scanned;
  PointScanner scanner(text, options, scanned);
  for (Point point; scanner.next(point);) {
    const std::uint64_t seed = hash64(point.serial) + static_cast<std::uint64_t>(day_of(point.time));
    for (const auto& [channel, value] : point.fields) {
      rows.push_back(
          {point.serial, channel, point.time, value, hash64(channel, seed), static_cast<std::uint32_t>(point.line)});
    }
  }
  LiveBlock block{.lines = scanner.lines()};
  block.report.add(std::move(scanned), first_line);

  std::vector<Delivery> deliveries;
  std::vector<Origin> origins;
  const std::size_t chains = std::min(link(rows), limits::write_deliveries);
  deliveries.reserve(chains);
  origins.reserve(chains);
  const auto make_room = [&] {
    if (deliveries.size() < limits::write_deliveries) return;
    block.shipments.emplace_back(std::exchange(deliveries, {}), std::exchange(origins, {}));
  };
  for (const LiveRow& first : rows) {
    if (!first.leads) continue;
    if (first.next == 0) {
      make_room();
      Delivery& delivery = deliveries.emplace_back();
      delivery.series.serial = first.serial;
      delivery.series.channel = first.channel;
      delivery.chunk = pack_lone_reading(first.time, first.value);
      delivery.lone = {first.time, first.value};
      origins.push_back({first.time, first.time, 1, first_line + first.line});
      continue;
    }
    const SeriesName series{std::string(first.serial), std::string(first.channel)};
    DaySlice slice{std::make_shared<const SeriesLabel>(SeriesLabel{series})};
    for (const LiveRow* row = &first; row != nullptr;) {
      slice.rows.push_back({row->time, row->value, first_line + row->line, 0, 0});
      row = row->next != 0 ? &rows[row->next] : nullptr;
      if (row != nullptr && slice.rows.size() < limits::chunk_readings) continue;
      make_room();
      Parcel parcel = pack_slice({slice.label, std::exchange(slice.rows, {})}, block.report);
      deliveries.push_back(std::move(parcel.delivery));
      origins.push_back(std::move(parcel.origin));
    }
  }
  if (!deliveries.empty()) block.shipments.emplace_back(std::move(deliveries), std::move(origins));
  return block;
}

}  // namespace dendro
