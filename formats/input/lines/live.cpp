#include "formats/input/lines/live.h"

#include <bit>

#include "base/hash.h"
#include "base/limits_input.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

constexpr std::size_t short_line_bytes = 48;
// More readings of one series than this cost less as a chunk.
constexpr std::size_t single_readings_max = 32;

}  // namespace

LiveBlock::LiveBlock(std::string_view text, std::uint64_t first_line, const ReadOptions& options, std::size_t bytes_max)
    : first_line_(first_line), scanner_(text, options, scanned_), bytes_max_(bytes_max) {
  rows_.reserve(text.size() / short_line_bytes);
  advance();
}

void LiveBlock::advance() {
  rows_.clear();
  offered_.clear();
  sightings_.clear();
  sighted_.clear();
  for (bytes_ = 0; bytes_ < bytes_max_;) {
    if (fields_done_ == point_.fields.size()) {
      fields_done_ = 0;
      if (!scanner_.next(point_)) break;
    }
    const std::uint64_t seed = seed_of(point_.serial, point_.time);
    const bool is_renamed = point_.serial.data() != point_.name.data() || point_.serial.size() != point_.name.size();
    for (; fields_done_ < point_.fields.size() && bytes_ < bytes_max_; ++fields_done_) {
      const auto& [channel, value] = point_.fields[fields_done_];
      rows_.push_back({point_.serial, channel, point_.time, value, hash64(channel, seed),
                       static_cast<std::uint32_t>(point_.line), point_.flags});
      bytes_ += sizeof(Row) + point_.serial.size() + channel.size();
      if (!is_renamed) continue;
      sightings_.push_back({point_.serial, channel, point_.name, point_.time});
      sighted_.push_back(static_cast<std::uint32_t>(rows_.size() - 1));
      bytes_ += sizeof(Sighting) + point_.name.size();
    }
  }
  link();
}

std::uint64_t LiveBlock::seed_of(std::string_view serial, Nanos time) {
  return hash64(serial) + static_cast<std::uint64_t>(day_of(time));
}

void LiveBlock::keep_apart(const std::vector<bool>& strangers) {
  if (std::ranges::find(strangers, true) == strangers.end()) return;
  for (std::size_t i = 0; i < strangers.size(); ++i) {
    if (!strangers[i]) continue;
    Row& row = rows_[sighted_[i]];
    row.serial = sightings_[i].line_name;
    row.hash = hash64(row.channel, seed_of(row.serial, row.time));
  }
  for (Row& row : rows_) row.next = 0;
  link();
}

std::string_view LiveBlock::line_name_of(const Row& row) const {
  const auto index = static_cast<std::uint32_t>(&row - rows_.data());
  const auto found = std::ranges::lower_bound(sighted_, index);
  const std::string_view name =
      found != sighted_.end() && *found == index ? sightings_[found - sighted_.begin()].line_name : "";
  return name == row.serial ? "" : name;
}

// Links the rows of each series and day.
void LiveBlock::link() {
  thread_local std::vector<std::uint32_t> lasts;  // An open hash table of each chain's last row, counted from one.
  lasts.assign(std::bit_ceil(4 * rows_.size() + 1), 0);
  const std::size_t mask = lasts.size() - 1;
  for (std::uint32_t index = 0; index < rows_.size(); ++index) {
    Row& row = rows_[index];
    const auto same = [&](const Row& other) {
      return other.hash == row.hash && other.serial == row.serial && other.channel == row.channel &&
             day_of(other.time) == day_of(row.time);
    };
    std::size_t slot = row.hash & mask;
    while (lasts[slot] != 0 && !same(rows_[lasts[slot] - 1])) slot = (slot + 1) & mask;
    row.leads = lasts[slot] == 0;
    if (!row.leads) rows_[lasts[slot] - 1].next = index;
    lasts[slot] = index + 1;
  }
}

bool LiveBlock::can_go_alone(const Row& first) const {
  std::size_t count = 1;
  for (const Row* row = &first; row->next != 0; row = next_of(*row)) {
    if (++count > single_readings_max || next_of(*row)->time <= row->time || next_of(*row)->flags != 0) return false;
  }
  return first.flags == 0;
}

void LiveBlock::offer(SingleReadings& singles) {
  singles.reserve(rows_.size());
  offered_.reserve(rows_.size());
  for (const Row& first : rows_) {
    if (!first.leads || !can_go_alone(first)) continue;
    for (const Row* row = &first; row != nullptr; row = next_of(*row)) {
      if (singles.add(row->serial, row->channel, {row->time, row->value})) {
        offered_.push_back(static_cast<std::uint32_t>(row - rows_.data()));
      }
    }
  }
  singles.close();
}

std::size_t LiveBlock::take_back(const std::vector<bool>& doubted) {
  if (std::ranges::find(doubted, true) == doubted.end() && offered_.size() == rows_.size()) rows_.clear();
  std::size_t left = rows_.size();
  for (std::size_t i = 0; left > 0 && i < offered_.size(); ++i) {
    rows_[offered_[i]].written = !doubted[i];
    left -= doubted[i] ? 0 : 1;
  }
  return left;
}

std::vector<Shipment> LiveBlock::ship(IngestReport& report) {
  report.add(std::exchange(scanned_, {}), first_line_);
  std::vector<Shipment> shipments;
  std::vector<Delivery> deliveries;
  std::vector<Origin> origins;
  std::vector<ParsedReading> readings;
  const auto pack = [&](const Row& first) {
    if (deliveries.size() == limits::write_deliveries) {
      shipments.emplace_back(std::exchange(deliveries, {}), std::exchange(origins, {}));
    }
    SeriesName series{std::string(first.serial), std::string(first.channel)};
    std::string line_name(line_name_of(first));
    if (const ParsedReading& only = readings.front(); readings.size() == 1 && only.flags == 0) {
      deliveries.push_back({.series = std::move(series),
                            .chunk = pack_single_reading(only.time, only.value),
                            .line_name = std::move(line_name)});
      origins.push_back({only.time, only.time, 1, only.line});
    } else {
      Parcel parcel = pack_slice(
          {std::make_shared<const SeriesLabel>(SeriesLabel{.series = series, .line_name = line_name}), readings},
          report);
      deliveries.push_back(std::move(parcel.delivery));
      origins.push_back(std::move(parcel.origin));
    }
    readings.clear();
  };
  for (const Row& first : rows_) {
    if (!first.leads) continue;
    for (const Row* row = &first; row != nullptr; row = next_of(*row)) {
      if (!row->written) readings.push_back({row->time, row->value, first_line_ + row->line, row->flags, 0});
      if (readings.size() == limits::chunk_readings || (row->next == 0 && !readings.empty())) pack(first);
    }
  }
  if (!deliveries.empty()) shipments.emplace_back(std::move(deliveries), std::move(origins));
  return shipments;
}

}  // namespace dendro
